std_msgs/Header header
NormalizedPointOfInterest2D[18] skeleton
