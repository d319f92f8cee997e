//! The languages that share the Latin script with English.
//!
//! A line is often too short to tell its language, and a query may be one word. So nothing rests on
//! a right guess. Every word is indexed under its English stem. Where a line's stop words, letters
//! and endings speak more for other languages than for English, its words are also indexed under
//! their stems in those, each marked with the language: `ES:factur`. A query that is not plainly
//! English asks for its words' stems in every language.
//!
//! English lines hold no marked terms. So no foreign stemmer can join two English words, as the
//! Spanish one would join `care` and `car`, and English costs no more stemming.

use std::borrow::Cow;

use frostem::{Algorithm, Stemmer};

use super::{Role, marks, stop};

/// The words at the start of a line that its language is guessed from.
const SAMPLE: usize = 60;
/// A line is English once it has this many more signs of that than of any other language.
const ENGLISH_LEAD: u8 = 3;
/// An ending is a sign only after this many bytes.
const MIN_STEM: usize = 4;

pub(super) struct Language {
    pub code: &'static str,
    algorithm: Algorithm,
    /// Its letters beyond ASCII.
    letters: &'static str,
    /// Common endings that English words lack.
    endings: &'static [&'static str],
    /// Those that NLTK lacks.
    pub more_stop_words: &'static str,
}

pub(super) static LANGUAGES: [Language; 15] = [
    Language {
        code: "es",
        algorithm: Algorithm::Spanish,
        letters: "áéíóúñü",
        endings: &["ciones", "dores", "idad", "idades", "miento", "ientes"],
        more_stop_words: "cuál cuáles cómo dónde cuándo cuánto cuánta cuántos cuántas quién unas",
    },
    Language {
        code: "fr",
        algorithm: Algorithm::French,
        letters: "àâçèéêëîïôùûœ",
        endings: &["aux", "eux", "euse", "euses", "aient"],
        more_stop_words: "a quel quelle quels quelles quoi quand comment combien pourquoi où cet cette",
    },
    Language {
        code: "de",
        algorithm: Algorithm::German,
        letters: "äöüß",
        endings: &["ungen", "nung", "rung", "lung", "tung", "keit", "schaft", "lich", "iert"],
        more_stop_words: "wer wen wem wann warum wieso wurde wurden beim",
    },
    Language {
        code: "pt",
        algorithm: Algorithm::Portuguese,
        letters: "áàâãçéêíóôõú",
        endings: &["dores", "idade", "idades", "agem", "agens"],
        more_stop_words: "onde quais quanto quantos quantas porque",
    },
    Language {
        code: "it",
        algorithm: Algorithm::Italian,
        letters: "àèéìòù",
        endings: &["zione", "zioni", "aggio"],
        more_stop_words: "qual quali quando cosa",
    },
    Language {
        code: "nl",
        algorithm: Algorithm::Dutch,
        letters: "éëï",
        endings: &["lijk", "lijke", "heid", "ingen"],
        more_stop_words: "waar wanneer waarom welk welke wij onze",
    },
    Language {
        code: "sv",
        algorithm: Algorithm::Swedish,
        letters: "åäö",
        endings: &["arna", "orna", "erna"],
        more_stop_words: "",
    },
    Language {
        code: "da",
        algorithm: Algorithm::Danish,
        letters: "åæø",
        endings: &[],
        more_stop_words: "",
    },
    Language {
        code: "no",
        algorithm: Algorithm::Norwegian,
        letters: "åæø",
        endings: &[],
        more_stop_words: "",
    },
    Language {
        code: "fi",
        algorithm: Algorithm::Finnish,
        letters: "äö",
        endings: &["ssä", "llä", "taan", "inen"],
        more_stop_words: "",
    },
    Language {
        code: "tr",
        algorithm: Algorithm::Turkish,
        letters: "çğıöşü",
        endings: &["yor", "leri", "ları", "lerde", "larda", "lerden", "lardan"],
        more_stop_words: "bir hangi nedir mi kaç",
    },
    Language {
        code: "pl",
        algorithm: Algorithm::Polish,
        letters: "ąćęłńóśźż",
        endings: &["ych", "owie", "anie"],
        more_stop_words: "a i o w z na do od po za to się nie jest są że czy jak jaki jaka jakie gdzie kiedy kto \
            dla oraz przez",
    },
    Language {
        code: "cs",
        algorithm: Algorithm::Czech,
        letters: "áčďéěíňóřšťúůýž",
        endings: &[],
        more_stop_words: "a i k o s v z na do od po za to se je jsou že jak jaký jaká jaké kde kdy kdo pro nebo",
    },
    Language {
        code: "ro",
        algorithm: Algorithm::Romanian,
        letters: "ăâîșțşţ",
        endings: &["ului", "ilor"],
        more_stop_words: "și",
    },
    Language {
        code: "hu",
        algorithm: Algorithm::Hungarian,
        letters: "áéíóöőúüű",
        endings: &[],
        more_stop_words: "",
    },
];

pub(super) fn english_stem(folded: &str) -> Cow<'_, str> {
    Stemmer::new(Algorithm::English).stem(folded)
}

impl Language {
    pub(super) fn stem(&self, lower: &str) -> String {
        let stemmer = Stemmer::new(self.algorithm);
        let mut stem = stemmer.stem(lower).into_owned();
        // This stemmer takes the end of some bare words for a suffix, but leaves it in their plurals.
        while self.algorithm == Algorithm::Turkish
            && let shorter = stemmer.stem(&stem)
            && (2..stem.len()).contains(&shorter.len())
        {
            stem = shorter.into_owned();
        }
        marks::fold(if stem.is_empty() { lower } else { &stem }).into()
    }

    /// No text gives such a term by itself, because literals are in lower case.
    pub(super) fn term(&self, lower: &str) -> String {
        format!("{}:{}", self.code.to_ascii_uppercase(), self.stem(lower))
    }
}

/// A set of places in [`LANGUAGES`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Languages(u16);

impl Languages {
    pub(super) const NONE: Self = Self(0);
    pub(super) const ALL: Self = Self((1 << LANGUAGES.len()) - 1);

    fn that(fits: impl Fn(usize) -> bool) -> Self {
        Self((0..LANGUAGES.len()).filter(|&index| fits(index)).map(|index| 1 << index).sum())
    }

    /// Those that have all of a word's letters, if any of them is beyond ASCII.
    pub(super) fn spelling(lower: &str) -> Self {
        if lower.is_ascii() {
            return Self::NONE;
        }
        Self::that(|at| lower.chars().all(|c| c.is_ascii() || LANGUAGES[at].letters.contains(c)))
    }

    fn ending(lower: &str) -> Self {
        let rest = lower.get(lower.ceil_char_boundary(MIN_STEM)..).unwrap_or_default();
        if rest.len() < 3 {
            return Self::NONE;
        }
        Self::that(|at| LANGUAGES[at].endings.iter().any(|ending| rest.ends_with(ending)))
    }

    pub(super) fn insert(&mut self, index: usize) {
        self.0 |= 1 << index;
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn places(self) -> impl Iterator<Item = usize> {
        (0..LANGUAGES.len()).filter(move |index| self.0 >> index & 1 == 1)
    }

    pub(super) fn iter(self) -> impl Iterator<Item = &'static Language> {
        self.places().map(|index| &LANGUAGES[index])
    }
}

/// How many of a line's words speak for each language.
#[derive(Default)]
struct Signs {
    english: u8,
    all: [u8; LANGUAGES.len()],
    /// Words that English lacks.
    strong: [u8; LANGUAGES.len()],
    /// The word before was `die`, which is the German article if a noun's capital follows.
    is_after_die: bool,
    /// Words that English has, but not as stop words, and what may be names: `die`, `Müller`.
    weak: [u8; LANGUAGES.len()],
}

impl Signs {
    fn add(&mut self, languages: Languages, is_strong: bool) {
        let counts = if is_strong { &mut self.strong } else { &mut self.weak };
        for index in languages.places() {
            self.all[index] += 1;
            counts[index] += 1;
        }
    }

    fn most(&self) -> u8 {
        self.all.into_iter().max().unwrap_or(0)
    }

    fn read(&mut self, chunk: &str, is_first: bool) {
        let word = chunk.trim_matches(|c: char| !c.is_alphanumeric() && !super::is_joiner(c));
        let word = word.trim_end_matches(['.', ':']);
        let (word, elided_before) = word.split_once('\'').unwrap_or((word, ""));
        // Identifiers and abbreviations, such as `os.path` and `MIT`, belong to no language.
        if word.is_empty() || !word.chars().skip(1).all(char::is_lowercase) {
            return;
        }
        let lower = marks::lower(word);
        let is_capital = word.starts_with(char::is_uppercase);
        let having = stop::languages_with(&lower);
        if std::mem::replace(&mut self.is_after_die, lower == "die") && is_capital {
            self.add(stop::languages_with("die"), false);
        }
        if elided_before.len() > 2 && matches!(word, "l" | "L" | "d" | "j" | "J" | "c" | "C") {
            self.add(having, true);
        } else if stop::is_stop_word(&lower) {
            self.english += 1;
            having.places().for_each(|index| self.all[index] += 1);
        } else if having != Languages::NONE {
            if is_first || !is_capital {
                self.add(having, !stop::is_also_english(&lower));
            }
        } else if !lower.is_ascii() {
            // English borrows words with `é` above all.
            let is_loan = lower.chars().all(|c| c.is_ascii() || c == 'é');
            self.add(Languages::spelling(&lower), !is_capital && !is_loan);
        } else if self.english == 0 {
            self.add(Languages::ending(&lower), true);
        }
    }
}

/// What a line seems to be written in.
#[derive(Clone, Copy, Default)]
pub(super) struct Guess {
    /// Those with more signs than English, and nearly as many as any other.
    pub languages: Languages,
    /// More than one word speaks for them.
    pub is_firm: bool,
    /// More words speak for English than for any other language.
    pub is_english: bool,
}

impl Guess {
    pub(super) fn of(line: &str, role: Role) -> Self {
        let mut signs = Signs::default();
        let mut is_first = true;
        for chunk in line.split_whitespace().take(SAMPLE) {
            signs.read(chunk, is_first);
            is_first = chunk.ends_with(['.', ':', '?', '!', '-', '*', '#']);
            if signs.english >= signs.most() + ENGLISH_LEAD {
                break;
            }
        }
        let most = signs.most();
        // A wrong guess only adds terms to a text, but it takes words from a query.
        let has_proof =
            |at: usize| signs.strong[at] > 0 || role == Role::Text && signs.weak[at] > 1;
        let is_likely = |at: usize| signs.all[at] > signs.english && signs.all[at] * 3 >= most * 2;
        Self {
            languages: Languages::that(|at| has_proof(at) && is_likely(at)),
            is_firm: most > 1,
            is_english: signs.english > most,
        }
    }
}
