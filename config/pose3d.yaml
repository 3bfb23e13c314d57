# Every parameter, at its default. Copy what you change into a file of your own, and launch with
# config:=FILE. `ros2 param describe` and docs/ros.md say more.
/**:
  ros__parameters:
    cameras: ""                # Image or CompressedImage topics; none finds the colour cameras
    stage: all                 # all, detect or fuse
    autostart: true            # false leaves the transitions to a lifecycle manager
    site: default              # the rig and the lifter are kept in $ROS_HOME/pose3d/<site>

    backend: auto              # auto, tensorrt, cuda or openvino
    model: auto                # auto, full or heavy
    lifter: ""                 # files that replace the site's and the shipped ones
    fbi_heads: ""
    rig: ""

    height: 0.0                # metres, of the person seen most; 0 assumes a typical body
    camera_distance: 0.0       # metres between the first two cameras; 0 if unknown
    camera_height: 0.0         # metres from the floor to the first camera; 0 if unknown
    deadline: 0.05             # seconds that a frame set waits for a camera

    world_frame: pose3d_world
    fixed_frame: ""            # such as odom, on a moving robot

    joints: true
    markers: true
    overlay: true
    tf: true
    hri: false
    diagnostics: true

    learn: false
    cpu_share: 0.3             # the learner's most, of one core
    targets: true              # the learner also uses triangulated poses
