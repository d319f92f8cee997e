//! Stop words: those that say how a question is put, and not what it is about.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use super::language::{LANGUAGES, Languages};
use super::marks::{fold, normalize};

const ENGLISH: &str = "a about after again all also am an and any are aren as at be because been before \
        being both but by can could couldn d did didn do does doesn doing don during each for from had hadn \
        has hasn have haven having he her here hers herself him himself his how i if in into is isn it its \
        itself just ll m me might more most must my myself no nor not of on once only or other our ours \
        ourselves re s same shall she should shouldn so some such t than that the their theirs them \
        themselves then there these they this those through to too until us ve very was wasn we were weren \
        what when where which while who whom whose why will with would wouldn you your yours yourself";

/// Stop words of other languages that English texts have too, as words, names or abbreviations.
const ALSO_ENGLISH: &str = "ad ai al ala ale algo alt ama ami ante ar att aura aux av az ba bare \
    ben bin bis biz blir c ca cam care cat ce chi ci cine coi col com come comment con contra cu \
    cum da dal dan dar dat deg del dem den die dies dig din dina dir dit dog door dos dove du e \
    ea ed eg em end era eras es et eu face fi fie fora ge ha ham han hans hat hay hem hin ho hoe \
    hon hos hun ii ill im ind inn ins io j ja jest jo ju k ki kim l lei li lo ma mai man mas med \
    meer meg men mes met mi mia mig min mina mine mint mitt mod mon mot mu mult multi n nada ne \
    ned nog non nu num nun o ob od om ons op os over par pas pe per pic po poi pot pour prima \
    pro sa sale sea sedan seg sem sen sera si sig sin sine sit som son sono soy spate sta sto \
    sub sue sui sus ta tale te ti till ton tot tu tua tue u ul um un under ut v va van var vi \
    vid von w want war wat y ya yo z ze";

/// NLTK lists these as forms of "to be" or the like, but they are common nouns too.
const NOUNS: [&str; 7] = ["estado", "estados", "sentido", "sentidos", "été", "sommes", "weg"];

/// The lists of NLTK for languages with a script of their own. Its Arabic one has too many nouns.
const OTHER_SCRIPTS: [&str; 5] = ["bn", "el", "he", "ru", "ta"];

/// What those lack: Hindi, Arabic, Ukrainian, and some of Russian and Greek.
const MORE_OF_OTHER_SCRIPTS: &str = "का के की को में से पर ने है हैं था थे थी हो हूँ और या भी ही तो यह वह ये वे इस उस \
    एक कि लिए क्या कौन कहाँ कब कैसे क्यों किस मैं हम आप मेरा मेरी मेरे नहीं \
    في من إلى عن مع ما ماذا متى أين كيف كم لماذا هل أي هو هي هم أنا نحن أنت هذا هذه ذلك تلك \
    الذي التي الذين أن أو و ثم لا لم لن قد كان كانت كل بعد قبل عند له لها \
    і й та що це як який яка яке які де коли чи від з із є був була було він вона вони ми \
    это какое какие каком почему сколько τους ένα ένας μια πόσο γιατί στα στις στους μου";

pub(super) fn is_also_english(word: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| ALSO_ENGLISH.split(' ').collect());
    SET.contains(word)
}

/// Whether a word in lower case is an English stop word.
pub(crate) fn is_stop_word(word: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| ENGLISH.split(' ').collect());
    SET.contains(word)
}

fn nltk(code: &str) -> impl Iterator<Item = &'static str> {
    let words = stop_words::lookup(code).unwrap_or_default().iter().copied();
    words.filter(|word| !NOUNS.contains(word))
}

fn table(key: impl Fn(&str) -> String) -> HashMap<String, Languages> {
    let mut table = HashMap::<String, Languages>::default();
    for (index, language) in LANGUAGES.iter().enumerate() {
        for word in nltk(language.code).chain(language.more_stop_words.split_whitespace()) {
            table.entry(key(word)).or_default().insert(index);
        }
    }
    table
}

/// The languages that have this stop word, spelled just so: `für` is German, but `fur` is not.
pub(super) fn languages_with(lower: &str) -> Languages {
    static TABLE: LazyLock<HashMap<String, Languages>> = LazyLock::new(|| table(str::to_owned));
    TABLE.get(lower).copied().unwrap_or_default()
}

/// Whether it is a stop word of one of these languages, or of one that its script gives away.
pub(super) fn is_stop_word_of(languages: Languages, folded: &str) -> bool {
    static LATIN: LazyLock<HashMap<String, Languages>> =
        LazyLock::new(|| table(|word| fold(word).into()));
    static OTHERS: LazyLock<HashSet<String>> = LazyLock::new(|| {
        let words = OTHER_SCRIPTS.into_iter().flat_map(nltk);
        let words = words.chain(MORE_OF_OTHER_SCRIPTS.split(' '));
        words.map(|word| fold(&normalize(word)).into()).collect()
    });
    if !folded.is_ascii() {
        return OTHERS.contains(folded);
    }
    languages != Languages::NONE && LATIN.get(folded).is_some_and(|of| of.overlaps(languages))
}
