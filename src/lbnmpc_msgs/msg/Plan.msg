# What the controller expects. Rows follow each other, dt apart, and there are none with the safe input.
std_msgs/Header header
float64 dt
uint32 nx
uint32 nu
float64[] states  # horizon + 1 rows of nx
float64[] inputs  # horizon rows of nu
float64[] deviations  # the standard deviation of each entry of states; empty unless the controller has a confidence
