//! Stored counts were made with `bpe-openai`, so each test compares with that.

use bpe_openai::o200k_base;

use crate::split::{pieces, plain_piece};
use crate::{count, encode};

#[track_caller]
fn check(piece: &[u8]) {
    let expected = o200k_base().bpe.count(piece) as u64;
    assert_eq!(encode::count(piece), expected, "{}", piece.escape_ascii());
}

#[test]
fn every_token_counts_as_one_and_beside_others_as_the_encoding_counts_it() {
    let reference = &o200k_base().bpe;
    let all = 0..reference.num_tokens() as u32;
    let mut random = fastrand::Rng::with_seed(1);
    for token in all.clone() {
        assert_eq!(encode::count(reference.token_bytes(token)), 1, "{token}");
        check(&reference.decode_tokens(&[random.u32(all.clone()), token, random.u32(..2000)]));
    }
}

#[test]
fn runs_and_random_bytes_count_as_the_encoding_counts_them() {
    let mut random = fastrand::Rng::with_seed(2);
    let every_byte = Vec::from_iter(0..=u8::MAX);
    for alphabet in [&b" "[..], b"x", b"ab", b"-=", b" \n\t", b"etaoin", &every_byte] {
        for length in (0..400).chain([100_000]) {
            check(&Vec::from_iter((0..length).map(|_| alphabet[random.usize(..alphabet.len())])));
        }
    }
}

#[test]
fn remembered_words_count_as_the_encoding_counts_them() {
    let words = (0..60_000u32)
        .map(|n| format!("{} ", n.to_string().replace('1', "qu").replace('2', "é\0")));
    let text = words.collect::<String>() + "Supercalifragilisticexpialidocious e\u{301} 部署\r\n";
    let expected = o200k_base().count(text.as_str()) as u64;
    assert_eq!([(); 2].map(|()| count(&text)), [expected; 2]);
}

#[test]
fn a_piece_ends_where_the_encoding_ends_it() {
    let marks = [
        "a", "s", "B", "7", " ", "'", "/", "\"", "\n", "\t", "é", "\u{301}", "²", "\u{1}", "\r",
        "\u{3000}", "部", "ǅ",
    ];
    let mut plain = 0;
    for number in 0..marks.len().pow(4) {
        let text =
            [0, 1, 2, 3].map(|at| marks[number / marks.len().pow(at) % marks.len()]).concat();
        assert!(pieces(&text).eq(o200k_base().split(&text)), "{text:?}");
        plain += usize::from(plain_piece(text.as_bytes()).is_some());
    }
    assert!(plain > 5000, "{plain}");
}
