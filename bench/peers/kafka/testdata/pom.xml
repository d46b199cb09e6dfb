<!-- The jars that StreamsCopy.java needs. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>braid</groupId>
  <artifactId>streams-copy</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-streams</artifactId>
      <version>4.4.0</version>
    </dependency>
  </dependencies>
</project>
