"""What comes in and what goes out: feeds, files, records, topics and stores."""
