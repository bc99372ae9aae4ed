//! The expected values are JDK 17's and Flink's.

use super::*;

#[test]
fn patterns_mean_what_they_do_in_java() {
    for (pattern, text, replaced) in [
        (r"\d+", "a12５", "a-５"),
        (r"\w+", "añb_1", "-ñ-"),
        (r"\s", "a b\u{a0}c", "a-b\u{a0}c"),
        (r"\b", "añb c价", "-añb- -c价-"),
        (r"\B", "e\u{301} x", "e-\u{301} x"),
        (r"\bab\b", "ab abc", "- abc"),
        (".", "a\r\u{2028}😀", "-\r\u{2028}-"),
        ("$", "a\r\n", "a-\r\n-"),
        ("(?m)^", "a\r\nb\n", "-a\r\n-b\n"),
        ("(?m)$", "a\r\nb", "a-\r\nb-"),
        ("(?m)^", "", ""),
        ("(?i)k[é]", "Ké KÉ \u{212a}é", "- KÉ \u{212a}é"),
        (r"(?i)(a)\1", "aA", "-"),
        (r"\Qa.\E+", "a.. ab", "- ab"),
        (r"[\u4e00-\u9fa5]+", "价格1", "-1"),
        (r"\ud83d\ude00", "a😀", "a-"),
        (r"\p{Punct}", "a$，", "a-，"),
        (r"\p{IsHan}\p{Lu}", "价É价e", "-价e"),
        ("[a-z&&[^aeiou]]", "table", "-a--e"),
        ("[^a[b]]", "abc", "ab-"),
        ("[]a]", "a]b", "--b"),
        ("[[:alpha:]]", "a:b", "--b"),
        ("a*+a", "aaa", "aaa"),
        (r"(?<=\d{3})\d(?=\d{2})", "1234567", "123--67"),
        (r"(?<n>\d)\k<n>", "1223", "1-3"),
        ("a*", "baac", "-b--c-"),
        ("", "ab", "-a-b-"),
        ("(?x) a b # c", "ab", "-"),
        (r"\R", "a\r\nb", "a-b"),
    ] {
        let (mut out, regex) = (text.to_owned(), Regex::new(pattern).unwrap());
        for found in Vec::from_iter(regex.find_iter(text)).into_iter().rev() {
            out.replace_range(found.unwrap(), "-");
        }
        assert_eq!(out, replaced, "{pattern}");
    }
}

#[test]
fn whole_matches_try_every_alternative() {
    let regex = Regex::new("(a|ab)$").unwrap();
    assert!(regex.matches("ab").unwrap() && regex.is_match("ab\n").unwrap() && !regex.matches("ab\n").unwrap());
    assert_eq!(regex.whole_captures("ab").unwrap().unwrap().get(1), Some("ab"));
}

#[test]
fn captures_from_a_position() {
    let regex = Regex::new(r"(x)?(?<=-)(?<digits>\d+)").unwrap();
    assert_eq!((regex.group_count(), regex.group_named("digits")), (2, Some(2)));
    let groups = regex.captures_at("价-2024-0017", 9).unwrap().unwrap();
    assert_eq!((groups.get(1), groups.get(2), groups.get(3), groups.range(0)), (None, Some("0017"), None, Some(9..13)));
    assert_eq!(regex.find_at("价-1", 1).unwrap(), Some(4..5));
    assert_eq!(regex.find_at("价-1", usize::MAX).unwrap(), None);
}

#[test]
fn shortcuts_to_a_group_agree_with_captures() {
    for pattern in
        [r"天(\d*).", r"(.(\d+))$", r"(?<=a)(\d)(?!2)", r"(\d+)-?(\d)", r"(a)|(\d)", r"(x){0}(\d){2}", r"\b(a+)"]
    {
        let regex = Regex::new(pattern).unwrap();
        for (text, group) in
            ["a天12😀", "a1-3\n", "éa a13", ""].iter().flat_map(|text| (0..4).map(move |group| (text, group)))
        {
            let expected = regex.captures_at(text, 0).unwrap().and_then(|groups| groups.range(group));
            assert_eq!(regex.first_group(text, group).unwrap(), expected, "{pattern} {text} {group}");
        }
    }
}

#[test]
fn runs_agree_with_captures() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
        let mut run =
            || pick(&["a", r"\d", "[^a]", ".", "[é天]", "-"]).to_owned() + pick(&["", "+", "*", "?", "{1,2}"]);
        let body = format!("{}({}({})){}", run(), run(), run(), run());
        let pattern = format!("{}{body}{}", pick(&["", "^"]), pick(&["", "", "$"]));
        let regex = Regex::new(&pattern).unwrap();
        for _ in 0..40 {
            let text: String = (0..6).map(|_| pick(&["", "a", "a", "1", "é", "天", "-", "\n"])).collect();
            let groups = regex.captures_at(&text, 0).unwrap();
            for group in 0..4 {
                let expected = groups.as_ref().and_then(|groups| groups.range(group));
                assert_eq!(regex.first_group(&text, group).unwrap(), expected, "{pattern} {text:?} {group}");
            }
        }
    }
}

#[test]
fn invalid_is_not_declined() {
    for pattern in ["(", ")", "[a", "a**", "{", "a{2,1}", "[b-a]", r"\y", "\\", r"\p{Han}", "(?P<n>a)", r"[\b]"] {
        assert!(matches!(Regex::new(pattern), Err(BadPattern::Invalid(_))), "{pattern}");
    }
    let deep = "(".repeat(100) + &")".repeat(100);
    for pattern in [r"\G", r"\X", "(?iu)é", r"(?U)\w", "(?<=a+)b", r"\1(a)", r"\p{InTamil}", &deep] {
        assert!(matches!(Regex::new(pattern), Err(BadPattern::Declined(_))), "{pattern}");
    }
}

#[test]
fn doubtful_details_are_refused() {
    let regex = Regex::new("(|a)*").unwrap();
    assert!(regex.matches("aa").unwrap());
    assert!(regex.supports(Detail::Span).is_err() && regex.find_at("aa", 0).is_err());
    let regex = Regex::new("(?:(a)b)*ab").unwrap();
    assert_eq!(regex.find_at("abab", 0).unwrap(), Some(0..4));
    assert!(regex.supports(Detail::Groups).is_err() && regex.captures_at("abab", 0).is_err());
}

#[test]
fn endless_backtracking_is_an_error() {
    let error = Regex::new(r"^(a|aa)+\1[bc]").unwrap().is_match(&("a".repeat(80) + "!b")).unwrap_err();
    assert!(error.message().contains("backtracks"));
}

#[test]
fn the_positions_of_a_long_text_are_not_endless_backtracking() {
    let text = "a".repeat(super::BACKTRACK_LIMITS[0].0 + 9) + "cd";
    assert_eq!(Regex::new("(?<=c)d").unwrap().find_at(&text, 0).unwrap(), Some(text.len() - 1..text.len()));
}

#[test]
fn similar_to_follows_flink() {
    for (pattern, text, verdict) in [
        ("[a-z]+-[0-9]+-%", "order-2024-0017", true),
        ("(Tel|a)%", "Tel: 138", true),
        ("a|b", "ab", false),
        ("a.c", "a1c", true),
        ("a_c", "a\nc", false),
        (r"a\dc", "a1c", false),
        ("a[[:DIGIT:]]c", "a1c", true),
        ("a$c", "a$c", true),
        ("a!%", "a%", true),
    ] {
        assert_eq!(similar_to(pattern, Some('!')).unwrap().is_match(text).unwrap(), verdict, "{pattern}");
    }
    for pattern in ["[a", "a]", "[%]", "!a", "a!", "("] {
        assert!(matches!(similar_to(pattern, Some('!')), Err(BadPattern::Invalid(_))), "{pattern}");
    }
}
