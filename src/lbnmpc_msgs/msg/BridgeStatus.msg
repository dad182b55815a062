uint32 episode
string mode    # disarmed, control, homing, exciting, braking or tripped
string reason  # why it tripped or disarmed, or what keeps it from being armed
