<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's default shared memory is smaller than one image, so best-effort frames get lost.
     Set FASTRTPS_DEFAULT_PROFILES_FILE to this file for the camera drivers too. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>pose3d_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="pose3d" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>pose3d_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
