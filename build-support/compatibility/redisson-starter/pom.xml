<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.ratelimit</groupId>
    <artifactId>compatibility</artifactId>
    <version>0.3.0</version>
  </parent>

  <artifactId>compatibility-redisson-starter</artifactId>
  <description>Boot 4 on Tomcat beside Redisson's starter, without Security or Actuator</description>

  <dependencies>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-webmvc</artifactId>
    </dependency>
    <dependency>
      <groupId>org.redisson</groupId>
      <artifactId>redisson-spring-boot-starter</artifactId>
      <version>${redisson.version}</version>
    </dependency>
    <dependency>
      <groupId>org.awaitility</groupId>
      <artifactId>awaitility</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <profiles>
    <!-- scripts/test sets the property when it finds that JDK. -->
    <profile>
      <id>jdk25</id>
      <activation>
        <property>
          <name>jdk25.home</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-surefire-plugin</artifactId>
            <executions>
              <execution>
                <id>jdk25</id>
                <goals>
                  <goal>test</goal>
                </goals>
                <configuration>
                  <jvm>${jdk25.home}/bin/java</jvm>
                  <test>VirtualThreadsOnJdk25</test>
                  <!-- With one carrier thread, a wait that held it would stop every request. -->
                  <argLine>-XX:TieredStopAtLevel=1 -Djdk.virtualThreadScheduler.maxPoolSize=1</argLine>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
