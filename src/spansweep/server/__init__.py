"""`spansweep serve`: one process speaks HTTP and batches requests for the processes that hold the model."""
