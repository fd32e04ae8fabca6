use std::time::{Duration, Instant};

pub fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    let result = work();
    let taken = start.elapsed();
    drop(result);
    taken
}

pub fn percentile(samples: &mut [Duration], percent: usize) -> Duration {
    samples.sort();
    samples[(samples.len() * percent / 100).min(samples.len() - 1)]
}

/// The median of each contestant. They take turns, so that all meet the same noise; the first tenth warms up.
pub fn race(rounds: usize, contestants: &mut [&mut dyn FnMut() -> Duration]) -> Vec<Duration> {
    let mut samples = vec![Vec::new(); contestants.len()];
    for _ in 0..rounds + rounds.div_ceil(10) {
        contestants
            .iter_mut()
            .zip(&mut samples)
            .for_each(|(contestant, samples)| samples.push(contestant()));
    }
    samples
        .iter_mut()
        .map(|samples| percentile(&mut samples[rounds.div_ceil(10)..], 50))
        .collect()
}

pub fn ms(time: Duration) -> String {
    format!("{:.3} ms", time.as_secs_f64() * 1000.0)
}

pub fn figure(name: &str, value: impl std::fmt::Display, remark: &str) {
    println!("  {name:<58}{:>14}  {remark}", value.to_string());
}

/// `aim` is the most that `ours` should be, as a multiple of `base`.
pub fn ratio(name: &str, ours: Duration, (base_name, base): (&str, Duration), aim: Option<f64>) {
    let aim = aim.map(|aim| format!(", aim ≤ {aim}×")).unwrap_or_default();
    figure(
        name,
        ms(ours),
        &format!(
            "{:.2}× {base_name} ({}){aim}",
            ours.div_duration_f64(base),
            ms(base)
        ),
    );
}

/// `aim` is the least by which `ours` should be faster.
pub fn faster(name: &str, ours: Duration, (rival_name, rival): (&str, Duration), aim: Option<f64>) {
    let aim = aim.map(|aim| format!(", aim ≥ {aim}×")).unwrap_or_default();
    figure(
        name,
        ms(ours),
        &format!(
            "{:.1}× faster than {rival_name} ({}){aim}",
            rival.div_duration_f64(ours),
            ms(rival)
        ),
    );
}
