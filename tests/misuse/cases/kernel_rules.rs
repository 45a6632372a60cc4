//! Programs that break a rule of the kernel language. No program can break the fifth.

use rocm::hip::map::{
    Expr, List, Row, Sink, Table, add_into, gather, max_into, range, store_unordered,
};
use rocm::hip::{Buffer, Complex64, Stream};

// 1. A read always has a value.

fn read_without_a_boundary(table: Table<f32, 1>, i: Expr<u32>) {
    let _ = table.get(i);
}

fn read_with_too_few_coordinates(table: Table<f32, 2>, i: Expr<u32>) {
    let _ = table.get_or([i], 0.0);
}

fn read_at_a_float(table: Table<f32, 1>, x: Expr<f32>) {
    let _ = table.get_or(x, 0.0);
}

// 2. An output has one mode in a launch.

fn output_is_gathered(stream: &Stream, x: &mut Buffer<f32>) {
    let _ = stream.map(gather(&*x), &mut *x, |x| x.get_or(0, 0.0));
}

fn output_has_two_sinks(stream: &Stream, x: &mut Buffer<u32>) {
    let _ = stream.for_each((add_into(&mut *x), max_into(&mut *x)), |_| ());
}

fn sink_is_read(sink: Sink<u32, 1>) {
    let _ = sink.get_or(0, 0);
}

fn store_that_could_be_torn(x: &mut Buffer<Complex64>) {
    let _ = store_unordered(x);
}

// 3. A loop ends.

fn loop_without_a_limit(end: Expr<u32>) {
    let _ = range(0, end);
}

fn limit_from_the_data(end: Expr<usize>) {
    let _ = range(0, end, end);
}

fn loop_of_the_host_on_the_data(mut x: Expr<u32>) {
    while x.gt(0) {
        x -= 1;
    }
}

// 4. Only a row kernel's own closure can reduce or scan a row.

fn row_leaves_its_closure(stream: &Stream, x: &mut Buffer<f32>, mut kept: Option<&Row>) {
    let _ = stream.update_rows((), x, |row, (), x| {
        kept = Some(row);
        x
    });
}

fn row_goes_to_another_threads_kernel(row: &Row, stream: &Stream, x: &mut Buffer<f32>) {
    std::thread::scope(|scope| {
        scope.spawn(|| stream.update((), x, |(), x| row.sum(x)));
    });
}

// 6. Only what is called unordered depends on the order of the threads.

fn sum_of_floats_in_any_order(x: &mut Buffer<f32>) {
    let _ = add_into(x);
}

fn earlier_value_of_an_element(sink: Sink<u32, 1>) -> Expr<u32> {
    sink.put(0, 1)
}

fn place_in_a_list(list: List<u32>) -> Expr<usize> {
    list.push(1)
}

fn main() {}
