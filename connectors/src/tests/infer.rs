use std::fs;

use sqlc_runtime::Type;

use super::{Table, assert_says, read, without_folder};
use crate::infer::SAMPLE_BYTES;
use crate::open_table;

/// The columns and then the rows.
pub(super) fn open(name: &str, content: impl AsRef<[u8]>) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), content).unwrap();
    match open_table(&folder.path().join(name)) {
        Ok((columns, source)) => {
            let names: Vec<_> = columns.iter().map(|column| format!("{} {}", column.name, column.ty)).collect();
            [vec![names.join(", ")], read(&*source, &columns, &(0..columns.len()).collect::<Vec<_>>(), &[])].concat()
        }
        Err(error) => vec![without_folder(error.message())],
    }
}

#[test]
fn no_value_is_damaged() {
    for (values, expected) in [
        ("1\n-9223372036854775808", ["x BIGINT", "1", "-9223372036854775808"]),
        ("1\n00123", ["x STRING", "1", "00123"]),
        ("1\n+8613800138000", ["x STRING", "1", "+8613800138000"]),
        ("1\n10000000000000000000", ["x STRING", "1", "10000000000000000000"]),
        ("1\n0.30000000000000004", ["x DOUBLE", "1.0", "0.30000000000000004"]),
        ("0.5\n9007199254740993", ["x DECIMAL(38, 1)", "0.5", "9007199254740993.0"]),
        ("1e+3\nNaN", ["x DOUBLE", "1000.0", "NaN"]),
        ("1\nNaN", ["x DOUBLE", "1.0", "NaN"]),
        ("0.5\n7e2", ["x DOUBLE", "0.5", "700.0"]),
        ("1.5\n2.25", ["x DOUBLE", "1.5", "2.25"]),
        ("0.0001234567890123\n0.25", ["x DOUBLE", "1.234567890123E-4", "0.25"]),
        ("12E34\n7E2", ["x STRING", "12E34", "7E2"]),
        ("1234\n7E2", ["x STRING", "1234", "7E2"]),
        ("1.10\n1.1", ["x STRING", "1.10", "1.1"]),
        ("1.9\n1.10", ["x STRING", "1.9", "1.10"]),
        ("12345678.50\n3.00", ["x DECIMAL(18, 2)", "12345678.50", "3.00"]),
        ("19.99\n-5.25", ["x DECIMAL(18, 2)", "19.99", "-5.25"]),
        ("12345678.5\n3.25", ["x DECIMAL(18, 2)", "12345678.50", "3.25"]),
        ("0.0005\n2", ["x DECIMAL(18, 4)", "0.0005", "2.0000"]),
        ("1\n1e999", ["x STRING", "1", "1e999"]),
        ("1\n1e-999", ["x STRING", "1", "1e-999"]),
        ("true\nFALSE", ["x BOOLEAN", "TRUE", "FALSE"]),
        ("01/02/2024\n2024-01-02", ["x STRING", "01/02/2024", "2024-01-02"]),
        ("2024-02-29\n", ["x DATE", "2024-02-29", "NULL"]),
        ("2024-02-29\n2023-02-29", ["x STRING", "2024-02-29", "2023-02-29"]),
        (
            "2024-01-02T03:04\n2024-01-02 03:04:05.5",
            ["x TIMESTAMP(1)", "2024-01-02 03:04:00.0", "2024-01-02 03:04:05.5"],
        ),
        ("2024-01-02T08:00:00+08:00\n", ["x TIMESTAMP_LTZ(0)", "2024-01-02 00:00:00", "NULL"]),
        ("\"\"\n", ["x STRING", "", "NULL"]),
    ] {
        assert_eq!(open("t.csv", format!("x\n{values}\n")), expected);
    }
}

#[test]
fn files_as_people_save_them_read_as_the_clean_one() {
    for content in [
        "id,name\n1,a\n2,\n",
        "\u{FEFF}id;name\r\n1;a\r\n\r\n2;\r\n;\r\n",
        "id,name\n,\n1,a\n2,\n,\n",
        "\n\nid\tname\r1\ta\r2\t",
        "id | name\n1 |a\n2 |\n",
        "sep=;\nid;name\n1;a\n2;\n",
        "\"id\",\"name\"\n\"1\",\"a\"\n\"2\",\"\"\n",
        "id,name,,\n1,a,,\n2,,,\n",
        "id, name\n1, \"a\"\n2, \n",
    ] {
        assert_eq!(open("t.csv", content), ["id BIGINT, name STRING", "1|a", "2|NULL"], "{content:?}");
    }
    assert_eq!(open("t.csv", ",x,\n0,a,b\n"), ["column1 BIGINT, x STRING, column3 STRING", "0|a|b"]);
    assert_eq!(open("t.csv", "city,2023\na,1\n"), ["city STRING, 2023 BIGINT", "a|1"]);
    assert_eq!(open("t.csv", "a;b\n1,5;2,5\n"), ["a STRING, b STRING", "1,5|2,5"]);
    assert_eq!(open("t.csv", "a,b"), ["a STRING, b STRING"]);
}

#[test]
fn a_list_may_hold_other_delimiters() {
    assert_eq!(open("t.csv", "tags\na|b\nc|d\n"), ["tags STRING", "a|b", "c|d"]);
    assert_eq!(open("t.tsv", "place\nRome, IT\nOslo, NO\n"), ["place STRING", "Rome, IT", "Oslo, NO"]);
}

#[test]
fn the_extension_of_a_text_file_outweighs_its_first_bytes() {
    for name in ["t.csv", "t.tsv", "t.tab"] {
        assert_eq!(open(name, "PAR1\nx\n"), ["PAR1 STRING", "x"]);
        assert_eq!(open(name, "{a}\nx\n"), ["{a} STRING", "x"]);
    }
}

#[test]
fn quotes_between_tabs_may_be_text() {
    let rows = |body: &str| open("t", format!("id\ttitle\n{body}"))[1..].to_vec();
    assert_eq!(rows("1\t\"Heroes\n2\tplain\n3\t12 inch\"\n4\tx\n"), ["1|\"Heroes", "2|plain", "3|12 inch\"", "4|x"]);
    assert_eq!(rows("1\t\"quoted\" word\n"), ["1|\"quoted\" word"]);
    assert_eq!(rows(&format!("{}2\t\"a\n3\tb\"\n", "1\tx\n".repeat(500))).len(), 502);
    assert_eq!(rows("1\t\"a \"\"b\"\"\"\n2\t\"\"\n"), ["1|a \"b\"", "2|"]);
    assert_eq!(rows("1\t\"a\nb\"\n2\t\"c\td\"\n"), ["1|a\nb", "2|c\td"]);
    assert_eq!(open("t.tsv", "title\n\"quoted\" word\n"), ["title STRING", "\"quoted\" word"]);
    let filler = format!("1\t{}\n", "x".repeat(SAMPLE_BYTES / 16)).repeat(20);
    assert_says(&rows(&format!("{filler}2\t\"a\n3\tb\"\n")), &["line 22: a quote joins lines"]);
}

#[test]
fn a_late_amount_is_read_if_its_number_fits() {
    let filler = format!("1.50,{}\n", "x".repeat(SAMPLE_BYTES / 16)).repeat(20);
    let rows = open("t.csv", format!("n,s\n{filler}123456789012.5,\n7,\n2.500,\n2.505,\n"));
    assert_eq!(rows[21..24], ["123456789012.50|NULL", "7.00|NULL", "2.50|NULL"]);
    assert_says(&rows, &["line 25: field 'n': '2.505' doesn't fit DECIMAL(18, 2)"]);
}

#[test]
fn an_ambiguous_file_gets_a_message() {
    for (content, cause) in [
        (&b"Sales\n\nid;name\n1;a\n"[..], "line 1: 'Sales' looks like a title, since the table starts on line 3"),
        (b"Sales,,\nid,name,city\n1,a,b\n", "looks like a title"),
        (b"Who,,Where,\nid,name,city,zip\n1,a,b,2\n", "looks like a title"),
        (b"id,id\n1,2\n", "the name 'id' twice"),
        (b"1,ann\n2,bo\n", "not a header"),
        (b"a,b\n1,2\n3\n", "line 3: expected 2 fields"),
        (b"a\n1\n3,4\n", "line 3: expected 1 field, but"),
        (b"a,b\n1,caf\xE9\n", "line 2: the text isn't UTF-8"),
        (b"\xFF\xFEa\0", "isn't UTF-8"),
        (b"a\0,\0b\0", "isn't UTF-8"),
        (b"", "empty"),
    ] {
        assert_says(&open("t.csv", content), &[cause]);
    }
}

#[test]
fn json_keeps_strings_and_mixed_values() {
    let content = r#"{"n":1,"s":"007","o":{"k": 1.10},"d":"2024-01-02"}
{"big":12345678901234567890,"n":2.5,"s":"8","o":3}"#;
    assert_eq!(
        open("t", content),
        [
            "n DOUBLE, s STRING, o STRING, d DATE, big STRING",
            r#"1.0|007|{"k": 1.10}|2024-01-02|NULL"#,
            "2.5|8|3|NULL|12345678901234567890"
        ]
    );
    assert_says(&open("t.json", "[\n{\"a\":1}\n]"), &["not an array"]);
}

#[test]
fn a_late_misfit_is_an_error() {
    let filler = "x".repeat(SAMPLE_BYTES / 16);
    let rows = open("t.csv", format!("n,s\n{}007,\n", format!("1,{filler}\n").repeat(20)));
    assert_says(&rows, &["line 22: field 'n': '007' doesn't fit BIGINT", "CREATE TABLE"]);
    let rows = open("t.json", format!("{}{{\"late\":1}}", format!("{{\"s\":\"{filler}\"}}\n").repeat(20)));
    assert_says(&rows, &["line 21: field 'late' isn't among the columns", "CREATE TABLE"]);
}

#[test]
fn no_text_causes_a_panic() {
    let pieces = [
        ",",
        ",",
        ";",
        "\n",
        "\n",
        "\r",
        "\"",
        "\"",
        " ",
        "\\",
        "\\u",
        "d83d",
        "中",
        "1",
        "0",
        "-",
        ".",
        "e",
        "{",
        "}",
        "[",
        "]",
        ":",
        "{\"a\":",
        "2024-01-02",
        "T03:04:05",
        "+08",
        "sep=",
    ];
    let mut rng = fastrand::Rng::with_seed(4);
    let json = Table::new("json", &[Type::STRING]);
    let csv = Table::new("csv", &[Type::Date, Type::TimestampLtz(9), Type::Decimal(5, 2)])
        .with("csv.escape-character", "\\")
        .with("csv.ignore-parse-errors", "true");
    for _ in 0..300 {
        let text: String = (0..rng.usize(..12)).map(|_| rng.choice(pieces).unwrap()).collect();
        assert!(!open("t", &text).is_empty());
        assert!(csv.parse(&text).len() <= text.len());
        assert_eq!(json.parse(format!("{{\"a\":[{}]}}", text.replace(['\n', '\r'], ""))).len(), 1);
    }
}
