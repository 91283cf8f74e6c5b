//! Ordinary benches for criterion. `cargo bench` runs them too.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};

/// Words of one to eight letters, which are the same in every run.
fn text(length: usize) -> Vec<u8> {
    let numbers = std::iter::successors(Some(1_u32), |number| Some(number.wrapping_mul(69069).wrapping_add(1)));
    let words = numbers.flat_map(|number| {
        let letters = (0..1 + (number >> 29)).map(move |place| b'a' + (number >> (12 + 2 * place) & 3) as u8);
        letters.chain([b' '])
    });
    words.take(length).collect()
}

fn words(criterion: &mut Criterion) {
    let text = text(10_000);
    let mut group = criterion.benchmark_group("top_word");
    group.throughput(Throughput::Bytes(text.len() as u64));
    group.bench_function("10kB", |bencher| bencher.iter(|| words::count_of_top_word(black_box(&text))));
    group.finish();

    let (first, second) = (&text[..300], &text[300..600]);
    criterion.bench_function("distance", |bencher| bencher.iter(|| words::edit_distance(black_box(first), second)));
}

criterion_group!(benches, words);
criterion_main!(benches);
