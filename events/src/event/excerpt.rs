use crate::EventId;

stored! {
    /// Some lines of a file, as a context served them.
    #[derive(Default)]
    pub struct ExcerptBody {
        /// A hash of the rest, so that the same lines are logged once.
        pub id: String = "id",
        pub path: String = "path",
        /// The number of its first line, from 1.
        pub first: u64 = "first",
        /// Without their line ends.
        pub lines: Vec<String> = "lines",
        /// The signatures above it of the definitions that it is in, each with its number.
        pub enclosing: Vec<(u64, String)> = "enclosing" or default,
    }

    pub struct ErasedExcerpts {
        pub excerpts: Vec<EventId> = "excerpts",
    }
}

impl ExcerptBody {
    /// The numbers of its first and its last line.
    pub fn span(&self) -> [u64; 2] {
        [self.first, (self.first + self.lines.len() as u64).saturating_sub(1)]
    }
}

words! {
    /// The strongest sign that a file answers a question.
    #[non_exhaustive]
    pub enum Evidence as "evidence" {
        /// The question gives its path and a line, as a stack trace does.
        Trace = "trace",
        /// The question gives its path or its name.
        Path = "path",
        /// It defines a name that is in the question.
        Definition = "definition",
        /// It has text that the question quotes.
        Phrase = "phrase",
        /// It has words of the question.
        Words = "words",
    }
}
