<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS settings that carry audio over a link that loses packets. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <data_writer profile_name="lossy_link" is_default_profile="true">
    <!-- Packets that fit a frame. Otherwise IP splits a message into 35, and losing one loses them all. -->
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
