//! An edit changes only the matched bytes.

use encoding_rs::{BIG5, GBK, SHIFT_JIS, WINDOWS_1252};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::fixture::{edited, utf16};

/// How a file starts, how its text is stored, and bytes that are invalid or would not survive a round trip.
struct Storage {
    top: &'static str,
    encode: fn(&str) -> Vec<u8>,
    odd: &'static [u8],
}

const STORAGES: [Storage; 8] = [
    Storage { top: "", encode: |text| text.into(), odd: "中😀".as_bytes() },
    Storage { top: "\u{feff}", encode: |text| text.into(), odd: b"\xff\xe4\xb8 " },
    Storage {
        top: "\u{feff}中",
        encode: |text| utf16(text, u16::to_le_bytes),
        odd: b"\x00\xd8 \x00",
    },
    Storage { top: "\u{feff}", encode: |text| utf16(text, u16::to_be_bytes), odd: b"\xdc\x00" },
    Storage {
        top: "这是一个中文的配置文件",
        encode: |text| GBK.encode(text).0.into(),
        odd: b"\xa2\xe3\x81 ",
    },
    Storage {
        top: "これは設定ファイルです",
        encode: |text| SHIFT_JIS.encode(text).0.into(),
        odd: b"\x87\x90\xed\x40",
    },
    Storage {
        top: "coding: big5 設定",
        encode: |text| BIG5.encode(text).0.into(),
        odd: b"\x88\x62\xa2\xcc",
    },
    Storage {
        top: "café ", encode: |text| WINDOWS_1252.encode(text).0.into(), odd: b"\x81 \x9d "
    },
];

fn surroundings() -> impl Strategy<Value = Vec<Option<String>>> {
    prop::collection::vec(prop::option::weighted(0.7, "[a-c \t]{0,6}(\n|\r\n|)"), 0..8)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(400) })]

    #[test]
    fn only_the_matched_bytes_change(
        storage in 0..STORAGES.len(),
        before in surroundings(),
        after in surroundings(),
        lines in prop::collection::vec(("[d-f]{1,4}", "\n|\r\n", prop::option::of("[g-i]{1,4}")), 0..5),
        new in "[x-z]{0,5}",
    ) {
        let Storage { top, encode, odd } = STORAGES[storage];
        let stored = |pieces: &[Option<String>]| -> Vec<u8> {
            pieces.iter().flat_map(|piece| piece.as_deref().map_or(odd.to_vec(), encode)).collect()
        };
        let file = |middle: &str| [encode(top), stored(&before), encode(middle), stored(&after)].concat();
        // The edit knows only LF, and changes some of the lines that it spans.
        let (mut old, mut expected, mut search, mut replace) = <(String, String, String, String)>::default();
        for (row, (text, ending, changed)) in lines.iter().enumerate() {
            let changed = changed.as_ref().unwrap_or(text);
            old += &format!("{row}{text}{ending}");
            expected += &format!("{row}{changed}{ending}");
            search += &format!("{row}{text}\n");
            replace += &format!("{row}{changed}\n");
        }
        let result = edited(file(&(old + "MARK")), &(search + "MARK"), &format!("{replace}={new}"));
        prop_assert_eq!(result.unwrap(), file(&format!("{expected}={new}")));
    }

    #[test]
    fn an_exact_edit_is_a_plain_replacement(
        before in "[ab \n]{0,12}", search in "[ab\n]{0,6}M[ab\n]{0,6}", after in "[ab \n]{0,12}", replace in "[abM\n]{0,12}",
    ) {
        // The one exception: a deleted line takes its indentation along.
        let starts_a_line = before.rsplit('\n').next().unwrap().trim().is_empty() && !search.starts_with('\n');
        let takes_indent = replace.is_empty() && search.ends_with('\n') && starts_a_line;
        let kept = if takes_indent { before.trim_end_matches(' ') } else { &before };
        for ending in ["\n", "\r\n"] {
            let file = |before: &str, middle: &str| format!("top\n{before}{middle}{after}").replace('\n', ending).into_bytes();
            prop_assert_eq!(edited(file(&before, &search), &search, &replace).unwrap(), file(kept, &replace));
        }
    }

    #[test]
    fn any_edit_is_applied_or_leaves_the_file_alone(
        file in "[a中 \t\r\n]{0,14}", search in "[a中 \t\r\n]{0,5}", replace in "[b \t\r\n]{0,6}",
    ) {
        if let Ok(now) = edited(&file, &search, &replace) {
            let visible = |text: &str| text.chars().filter(|c| !c.is_whitespace()).count();
            prop_assert_eq!(visible(&String::from_utf8(now).unwrap()) + visible(&search), visible(&file) + visible(&replace));
        }
    }
}
