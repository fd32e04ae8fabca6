use std::time::{Duration, Instant};

/// A small generator, so that a seed means the same run everywhere.
pub struct Dice(pub u64);

impl Dice {
    /// From 0 to just under `sides`.
    pub fn roll(&mut self, sides: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % sides.max(1)
    }
}

const SPLINTERS: [&[u8]; 14] = [
    b"\n",
    b"\r\n",
    b"\0\0\0\0",
    b"0",
    b"-1",
    b"4294967295",
    b"18446744073709551615",
    b"1e999",
    b"null",
    b"\\ud800",
    b"\"",
    b"\xff",
    b"\xfc\xff\xff\xff\x03",
    b"\xfd\xff\xff\xff\xff\xff\xff\xff\x7f",
];

/// Gives `check` mutations of `seeds`: `rounds` of them, always the same, or as many as `KAH_FUZZ_SECONDS` allows.
pub fn fuzz(seeds: &[Vec<u8>], rounds: u64, mut check: impl FnMut(&[u8])) {
    let seconds = std::env::var("KAH_FUZZ_SECONDS")
        .ok()
        .map(|seconds| seconds.parse().unwrap());
    let (deadline, mut dice, mut round) = (
        seconds.map(|seconds| Instant::now() + Duration::from_secs(seconds)),
        Dice(1),
        0,
    );
    while deadline.map_or(round < rounds, |deadline| Instant::now() < deadline) {
        let mut input = seeds[dice.roll(seeds.len())].clone();
        (0..=dice.roll(4)).for_each(|_| mutate(&mut input, seeds, &mut dice));
        let checked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&input)));
        assert!(checked.is_ok(), "round {round}: {}", input.escape_ascii());
        round += 1;
    }
    println!("{round} inputs");
}

fn mutate(input: &mut Vec<u8>, seeds: &[Vec<u8>], dice: &mut Dice) {
    let (start, other) = (dice.roll(input.len() + 1), &seeds[dice.roll(seeds.len())]);
    let (rest, from) = (input.len() - start, dice.roll(other.len()));
    let splinter = SPLINTERS[dice.roll(SPLINTERS.len())].to_vec();
    let (start, length, new) = match dice.roll(8) {
        0 => (start, rest, vec![]),
        1 => (start, dice.roll(rest.min(40) + 1), vec![]),
        2 => (start, rest.min(1), vec![dice.roll(256) as u8]),
        3 => (start, dice.roll(rest.min(4) + 1), splinter),
        4 => (
            start,
            0,
            other[from..from + dice.roll(other.len() - from)].to_vec(),
        ),
        // These keep JSON well-formed, and so reach what lies behind the parser.
        5 => {
            let lines: Vec<_> = other.split_inclusive(|&byte| byte == b'\n').collect();
            (
                input[..start]
                    .iter()
                    .rposition(|&byte| byte == b'\n')
                    .map_or(0, |end| end + 1),
                0,
                lines[dice.roll(lines.len())].to_vec(),
            )
        }
        _ => {
            let number = start
                + input[start..]
                    .iter()
                    .position(u8::is_ascii_digit)
                    .unwrap_or(0);
            (
                number,
                input[number..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_digit())
                    .count(),
                SPLINTERS[3 + dice.roll(6)].to_vec(),
            )
        }
    };
    input.splice(start..start + length, new);
}
