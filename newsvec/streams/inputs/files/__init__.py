"""Files and folders that a user names, found, checked and sorted into slots."""
