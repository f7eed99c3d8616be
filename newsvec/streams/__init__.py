"""What comes in and goes out: `inputs` make slots, `storage` keeps records, and clients follow."""
