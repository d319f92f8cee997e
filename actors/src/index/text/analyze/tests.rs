use super::language::LANGUAGES;
use super::{TermKind, WORD_OVERLAP, overlap_with, query_groups, query_words, terms};

fn asked(query: &str) -> String {
    let show = |super::TermGroup { terms, weight }| match &terms[0] {
        term if weight < 1.0 => format!("({term})"),
        term => term.clone(),
    };
    query_groups(query).into_iter().map(show).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_query_asks_for_these_terms() {
    let cases = [
        ("Where is the Café running?", "cafe run"),
        ("to be or not", "to be or not"),
        ("HTTPServer APIs", "httpserver http server api"),
        ("src/main.rs.", "src/main.rs main.rs src main rs"),
        ("rm -rf (C++)", "rm -rf rf c++ c"),
        ("备份db-main数据库 库", "db-main db main 备份 数据 据库 库 (备) (份) (数) (据)"),
        ("猫はどこ", "猫は はど どこ (猫)"),
        ("Is IT in the US? I ask us", "ask IT US"),
        ("US", "us US"),
        ("python3 s3 Base64Url", "python3 s3 base64url base64 url (python) (base)"),
        ("abc1def2abc", "abc1def2abc"),
        ("x => y - 🎉", "x => y 🎉"),
        ("\"", "\""),
    ];
    for (query, terms) in cases {
        assert_eq!(asked(query), terms, "{query}");
    }
}

#[test]
fn a_word_finds_its_other_forms_and_counts_once() {
    let cases = [
        ("Guardamos cada factura en el archivo", "facturas guardar archivos"),
        ("Las canciones nuevas", "canción cancion nuevo"),
        ("Le cheval mange dans les écuries", "chevaux manger écurie ecurie"),
        ("Elle aime l'hôpital", "hopital aimer"),
        ("Das Haus ist alt", "Häuser Häusern alte"),
        ("Haus verkauft", "Häuser"),
        ("Die Häuser stehen leer", "Haus hauser"),
        ("Kunden bezahlen Rechnungen", "Rechnung Kunde"),
        ("As configurações ficam no servidor", "configuração servidores"),
        ("I gatti dormono sul divano", "gatto divani"),
        ("De boeken liggen op het bureau", "boek"),
        ("Bilarna står på gatan", "bil bilar"),
        ("Asiakas asuu isossa talossa ja pitää kissoista", "talo"),
        ("Klient mieszka w dużym mieście z kotami", "kot klienta"),
        ("Siparişler veritabanında saklanır", "sipariş siparis SİPARİŞ"),
        ("Arabalar İstanbul'da kapalı", "araba istanbul ISTANBUL KAPALI"),
        ("Kitapları evde okuyor", "kitap kitaplar"),
        ("Ёлка стои́т в большой комнате", "елки комната большая стоит"),
        ("Οι λογαριασμοί του πελάτη", "λογαριασμός ΛΟΓΑΡΙΑΣΜΟΣ πελατες"),
        ("लड़कों ने किताबें पढ़ीं", "किताब लड़का लडका"),
        ("كَتَبَ إبراهيم الرسالة بالقلم في المـــدرسة", "كتب ابراهيم رسالة قلم مدرسه المدرسة"),
        ("المهندسون في المستشفى ٢٠٢٤", "مهندس مستشفي 2024"),
        ("הַסְּפָרִים נִמְצָאִים בִּירוּשָׁלַיִם", "ספר הספרים ירושלים"),
        ("Die Katze frisst Fisch", "Katzen"),
        ("Toplantılar pazartesi yapılır", "toplantı"),
        ("Τα βιβλία είναι εδώ", "βιβλίο"),
        ("والسيارات في الشارع", "سيارة"),
        ("Користувач живе у Києві", "користувачі"),
        ("புத்தகங்கள்", "புத்தகம்"),
        ("The Café on Große Straße", "cafe cafés strasse"),
        ("El equipo usa los deployments de la nube", "deployment deploying"),
        ("This is the first line of it\nLa factura está en el cajón", "facturas cajones"),
    ];
    let mut missed = Vec::new();
    for (text, queries) in cases {
        missed.extend(queries.split(' ').filter(|query| overlap_with(query)(text) != WORD_OVERLAP));
    }
    assert_eq!(missed, [""; 0]);
}

#[test]
fn no_foreign_stemmer_joins_english_words() {
    let cases = [
        ("care", "Owns two cars"),
        ("corner", "Grows corn"),
        ("plane", "José plans ahead"),
        ("pasta", "Müller regrets past choices"),
        ("mode", "Son likes mods"),
        ("panel", "Bought a pan in Los Angeles"),
        ("porter", "import os, then open the port"),
    ];
    for (query, text) in cases {
        assert_eq!(overlap_with(query)(text), 0, "{query}");
    }
}

#[test]
fn stop_words_are_those_of_the_query_s_language() {
    let cases = [
        ("¿Dónde está el perro de la vecina?", "perro vecina"),
        ("la factura", "factura"),
        ("Quel est le nom de l'hôtel ?", "nom hotel"),
        ("Wo war die Katze?", "katz"),
        ("Was hat der Hund?", "hund"),
        ("Qual é o nome do gato?", "nome gato"),
        ("Bu kitap ne için?", "kitap"),
        ("Где мой заказ?", "заказ"),
        ("राम का घर कहाँ है", "राम घर"),
        ("איפה הבית של דן", "הבית דנ"),
        ("ما هو اسم القط", "اسم قط"),
        ("ville natale", "vill natal"),
        ("face mask sale", "face mask sale"),
        ("de la", "de la"),
        ("When did his son die in the war?", "son die war"),
        ("son die war hat era con pour", "son die war hat era con pour"),
        ("man bin van dog door", "man bin van dog door"),
        ("MIT license, OS version", "mit licens os version"),
        ("trip to Las Vegas", "trip las vega"),
        ("Las Vegas", "vega (las)"),
    ];
    for (query, terms) in cases {
        assert_eq!(asked(query), terms, "{query}");
    }
}

#[test]
fn every_language_has_stop_words() {
    for language in &LANGUAGES {
        let is_listed = stop_words::lookup(language.code).is_some();
        assert_eq!(is_listed, !["pl", "cs"].contains(&language.code), "{}", language.code);
    }
}

#[test]
fn numbers_match_best_in_their_order() {
    let cases = [
        ("2.10.1", "v2.10.1", "v2.1.10"),
        ("v2.10.1", "2.10.1", "2.1.10"),
        ("2.10", "v2.10.4", "v2.4.10"),
        ("1.22.1", "go1.22.1", "go1.1.22"),
        ("1.2.3", "pkg@1.2.3", "pkg@1.3.2"),
        ("1.2.3", "1.2.3-rc1", "3.2.1-rc1"),
        ("1.2.3-rc1", "v1.2.3-rc1", "v1.2.3-rc2"),
        ("2024-03-05", "2024-03-05T10:00", "2024-05-03T10:00"),
        ("10.0.1.2", "http://10.0.1.2:80/", "http://10.0.2.1:80/"),
    ];
    for (query, better, worse) in cases {
        let overlap = overlap_with(query);
        assert!(overlap(better) > overlap(worse), "{query}");
    }
}

#[test]
fn a_query_s_words_come_unstemmed_with_their_terms() {
    let words = query_words("Where is the Café's CONFIGURATION, the café 数据?");
    let words: Vec<_> = words.iter().map(|word| [&word.folded, &word.terms[0]]).collect();
    assert_eq!(words, [["cafe", "cafe"], ["configuration", "configur"]]);
}

#[test]
fn other_stems_add_nothing_to_a_text_s_length() {
    let mut length = 0;
    terms("El perro de la vecina", &mut |_, kind| length += usize::from(kind == TermKind::Word));
    assert_eq!(length, 2);
}

#[test]
fn no_character_gives_an_empty_term_or_one_with_a_space() {
    for c in ('\0'..'\u{3100}').chain('\u{fb00}'..='\u{ffff}') {
        terms(&format!("el {c} {c}{c}{c} a{c}1.{c}"), &mut |term, _| {
            assert!(!term.is_empty() && !term.contains(' '), "{c:?}");
        });
    }
}
