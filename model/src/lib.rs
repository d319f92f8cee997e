//! Sentence embeddings from a BERT model, on the CPU.
