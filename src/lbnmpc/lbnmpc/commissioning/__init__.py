"""From a rig that has never run to a controller that has rehearsed its task."""
