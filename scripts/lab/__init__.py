"""Private, throwaway installations for the tests and the benchmark."""
