use super::*;
use proptest::prelude::*;

fn error<T: FromStr<Err = UnitError> + fmt::Debug>(text: &str) -> String {
    text.parse::<T>().unwrap_err().to_string()
}

#[test]
fn times_are_exact_in_any_spelling() {
    let cases = [
        ("250ns", 250_000),
        ("10us", 10_000_000),
        ("10\u{b5}s", 10_000_000),
        ("10 \u{3bc}s", 10_000_000),
        ("1.5 ms", 1_500_000_000),
        ("0.000025ms", 25_000),
        ("2min", 120_000_000_000_000),
        ("1e-3 S", 1_000_000_000),
        (".5s", 500_000_000_000),
        ("1_000ns", 1_000_000),
        ("0", 0),
    ];
    for (text, picos) in cases {
        assert_eq!(text.parse(), Ok(Time::from_picos(picos)), "{text}");
    }
}

#[test]
fn rates_and_sizes_tell_bits_from_bytes() {
    for text in [
        "100Mbps",
        "100 Mbit/s",
        "100 Mbit",
        "100mbit",
        "0.1Gb/s",
        "12.5MB/s",
        "100000Kbps",
    ] {
        assert_eq!(text.parse(), Ok(Rate::from_mbps(100)), "{text}");
    }
    assert_eq!("2254 Mibit".parse(), Ok(Rate::from_bps(2254 << 20)));
    for (text, bytes) in [
        ("1500B", 1500),
        ("2MB", 2_000_000),
        ("64KiB", 65_536),
        ("8 kbit", 1_000),
    ] {
        assert_eq!(text.parse(), Ok(Bytes(bytes)), "{text}");
    }
    for text in ["100mbps", "100MBps", "100M", "100Mb", "100MBPS"] {
        assert!(
            error::<Rate>(text).contains("`100Mbps` or `100MB/s`"),
            "{text}"
        );
    }
    for text in ["2Mb", "2mb", "2M"] {
        assert!(error::<Bytes>(text).contains("`2Mbit` or `2MB`"), "{text}");
    }
}

#[test]
fn mistakes_name_their_cause() {
    assert!(error::<Time>("-1ms").contains("`-1ms` is negative"));
    assert!(error::<Time>("10").contains("needs a unit"));
    assert!(error::<Time>("1,5ms").contains("point for decimals"));
    assert!(error::<Time>("300d").contains("too large"));
    assert!(error::<Time>("0.1ps").contains("less than 1 picosecond"));
    assert!(error::<Rate>("0Mbps").contains("above zero"));
    assert!(error::<Amount>("1.5 packets").contains("whole number"));
    assert!(error::<Fraction>("5").contains("from 0 to 1"));
    assert_eq!("0.1%".parse::<Fraction>(), "0.001".parse());
}

#[test]
fn a_precision_counts_significant_digits() {
    assert_eq!(format!("{:.3}", Time::from_nanos(20_664_123)), "20.7ms");
    assert_eq!(format!("{:.3}", Rate::from_bps(999_900_000)), "1Gbps");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn written_quantities_read_back(value in 1..u64::MAX, shift in 0..63u32) {
        let value = (value >> shift).max(1);
        prop_assert_eq!(Time::from_picos(value).to_string().parse(), Ok(Time::from_picos(value)));
        prop_assert_eq!(Rate::from_bps(value).to_string().parse(), Ok(Rate::from_bps(value)));
        prop_assert_eq!(Bytes(value).to_string().parse(), Ok(Bytes(value)));
    }

    #[test]
    fn any_text_gives_a_value_or_an_error_that_quotes_it(text in "[-+0-9._eE]{0,45} ?[a-zA-Zµ%/]{0,5}") {
        let errors = [
            text.parse::<Time>().err(),
            text.parse::<Rate>().err(),
            text.parse::<Amount>().err(),
            text.parse::<Fraction>().err(),
        ];
        for error in errors.into_iter().flatten() {
            prop_assert!(error.to_string().contains(text.trim()));
        }
    }
}
