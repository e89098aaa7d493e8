<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.ratelimit</groupId>
    <artifactId>ratelimit-parent</artifactId>
    <version>0.3.0</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>compatibility</artifactId>
  <packaging>pom</packaging>
  <description>Small applications that use the starter as a user would, each with its own class path</description>

  <modules>
    <module>boot3-tomcat</module>
    <module>boot4-jetty</module>
    <module>redisson-starter</module>
    <module>jersey</module>
    <module>no-web</module>
    <module>no-redis</module>
    <module>postgres</module>
    <module>integrations</module>
    <module>spring-cloud</module>
    <module>unsupported</module>
    <module>bystanders</module>
    <module>bystanders-boot3</module>
    <module>library</module>
    <module>openapi</module>
    <module>openapi-boot3</module>
    <module>providers</module>
    <module>providers-boot3</module>
    <module>spring-ai</module>
    <module>webflux</module>
    <module>webflux-boot3</module>
    <module>both-stacks</module>
    <module>aot</module>
    <module>gateway</module>
  </modules>

  <properties>
    <maven.install.skip>true</maven.install.skip>
    <maven.deploy.skip>true</maven.deploy.skip>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.ratelimit</groupId>
      <artifactId>ratelimit-spring-boot-starter</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.ratelimit</groupId>
      <artifactId>test-support</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <!-- Not spring-boot-starter-test, which would put JSON libraries on every class path. -->
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-test</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework</groupId>
      <artifactId>spring-test</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.assertj</groupId>
      <artifactId>assertj-core</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <configuration>
            <skipIfEmpty>true</skipIfEmpty>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <configuration>
            <systemPropertyVariables>
              <server.address>127.0.0.1</server.address>
            </systemPropertyVariables>
          </configuration>
        </plugin>
        <!-- A module that names this plugin can read which library brings which. -->
        <plugin>
          <artifactId>maven-dependency-plugin</artifactId>
          <version>3.8.1</version>
          <executions>
            <execution>
              <phase>generate-test-resources</phase>
              <goals>
                <goal>tree</goal>
              </goals>
              <configuration>
                <verbose>true</verbose>
                <outputFile>${project.build.directory}/dependency-tree.txt</outputFile>
              </configuration>
            </execution>
          </executions>
        </plugin>
        <!-- A module that names this plugin also runs the tests in common/. -->
        <plugin>
          <groupId>org.codehaus.mojo</groupId>
          <artifactId>build-helper-maven-plugin</artifactId>
          <version>3.6.1</version>
          <executions>
            <execution>
              <goals>
                <goal>add-test-source</goal>
              </goals>
              <configuration>
                <sources>
                  <source>../common/src/test/java</source>
                </sources>
              </configuration>
            </execution>
          </executions>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
