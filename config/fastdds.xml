<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS sends up to 64 kB at once. IP splits that into dozens of fragments, and losing one loses them all. In shared
  memory, pieces that large jam the publisher for good when one subscriber freezes or is killed. Small packets cure both.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <data_writer profile_name="small_packets" is_default_profile="true">
    <propertiesPolicy>
      <properties>
        <property>
          <name>fastdds.max_message_size</name>
          <value>1400</value>
        </property>
      </properties>
    </propertiesPolicy>
  </data_writer>
</profiles>
