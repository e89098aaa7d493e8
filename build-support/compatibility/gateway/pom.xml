<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.ratelimit</groupId>
    <artifactId>compatibility</artifactId>
    <version>0.3.0</version>
  </parent>

  <artifactId>compatibility-gateway</artifactId>
  <packaging>pom</packaging>
  <description>One test of Spring Cloud Gateway, for each of its servers on each Boot</description>

  <modules>
    <module>webflux</module>
    <module>webflux-boot3</module>
    <module>webmvc</module>
    <module>webmvc-boot3</module>
  </modules>

  <properties>
    <spring-cloud.version>2026.0.0</spring-cloud.version>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.springframework.cloud</groupId>
        <artifactId>spring-cloud-dependencies</artifactId>
        <version>${spring-cloud.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <testSourceDirectory>../src/test/java</testSourceDirectory>
  </build>
</project>
