# The answer to the State with this episode and step, whose header it carries.
std_msgs/Header header
uint32 episode
uint64 step
float64[] u
bool ok  # false if u does not come from a plan made for that state
