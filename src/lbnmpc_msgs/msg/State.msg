# The plant's state at one tick. Steps count from 0 in each episode, and a reset or arming starts a new episode.
std_msgs/Header header
uint32 episode
uint64 step
float64 time        # seconds since the episode began
float64[] x
float64[] applied   # the mean input really applied since the step before; empty at step 0
float64[] measured  # what the sensors gave, with NaN for what they do not measure; empty if that is x
float64[] signals   # the plant's, now; empty for their declared values
