"""Reading and following files, through rotation and in time order."""
