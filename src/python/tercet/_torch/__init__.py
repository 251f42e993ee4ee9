"""The PyTorch device "tercet". Importing `device` loads it."""
