<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <!--
    Fast DDS sends up to 64 kB at once. IP splits that into dozens of fragments, and losing one loses them all. In shared
    memory, pieces that large jam the publisher for good when one subscriber freezes or is killed. Small packets cure both.
  -->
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
  <!-- A process that starts often misses its peers' first answers, and by default their next comes 3 s later. -->
  <participant profile_name="quick_restart" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>400000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
      <port><offsetd3>11</offsetd3></port>
    </rtps>
  </participant>
</profiles>
