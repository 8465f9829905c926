"""What the participant answers with: a device of the registry, a lab's own, or the robot."""
