//! The chart of every figure that has a target.

use super::results::{Results, Span};

const WIDTH: f64 = 1050.0;
const ROW: f64 = 24.0;
/// Where the first row and the axis lie, and the ratios at the axis's ends.
const TOP: f64 = 92.0;
const AXIS: Span = Span(450.0, 870.0);
const RATIOS: Span = Span(0.6, 1.4);
const INK: &str = "#222222";
const GREY: &str = "#666666";
const MET: &str = "#1b6ca8";
const MISSED: &str = "#c8401a";

fn position(ratio: f64) -> f64 {
    let share = (ratio.clamp(RATIOS.0, RATIOS.1) - RATIOS.0) / (RATIOS.1 - RATIOS.0);
    AXIS.0 + share * (AXIS.1 - AXIS.0)
}

fn text([x, y]: [f64; 2], anchor: &str, colour: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x='{x:.1}' y='{y}' text-anchor='{anchor}' fill='{colour}'>{words}</text>\n")
}

fn line([x1, y1]: [f64; 2], [x2, y2]: [f64; 2], colour: &str, width: u32) -> String {
    format!("<path d='M{x1:.1} {y1}L{x2:.1} {y2}' stroke='{colour}' stroke-width='{width}'/>\n")
}

/// A dot, or an arrow if `ratio` is past an end of the axis.
fn marker(ratio: f64, y: f64, colour: &str) -> String {
    let x = position(ratio);
    if (RATIOS.0..=RATIOS.1).contains(&ratio) {
        return format!("<circle cx='{x:.1}' cy='{y}' r='4' fill='{colour}'/>\n");
    }
    let tip = 10f64.copysign(ratio - 1.0);
    format!(
        "<path d='M{x:.1} {y}v-6l{tip} 6l{} 6z' fill='{colour}'/>\n",
        -tip
    )
}

pub(super) fn draw(results: &Results) -> String {
    let rows = results.figures.iter().filter_map(|figure| {
        let ours = figure.rivals.get(1)?;
        Some((figure, ours, ours.target?))
    });
    let bottom = TOP + ROW * (rows.clone().count() as f64 - 0.5);
    let height = bottom + 12.0;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} {height}' \
         font-family='sans-serif' font-size='12'>\n\
         <rect width='{WIDTH}' height='{height}' fill='white'/>\n"
    );
    let gpu = results.notes.iter().find(|(subject, _)| subject == "GPU");
    let gpu = gpu.map_or("an unnamed GPU", |(_, name)| name);
    let title =
        format!("This project's time as a multiple of the rival's, on {gpu}. Less is better.");
    svg += &text([12.0, 22.0], "start", INK, &title);
    let key = "A black tick is the target. A bar spans several cases. An arrow is off the scale.";
    svg += &text([12.0, 40.0], "start", GREY, key);
    svg += &text([12.0, TOP - ROW], "start", GREY, "operation");
    svg += &text([AXIS.0 - 30.0, TOP - ROW], "end", GREY, "rival");
    for ratio in [0.6, 0.8, 1.0, 1.2, 1.4] {
        let (x, colour) = (
            position(ratio),
            if ratio == 1.0 { "#999999" } else { "#e4e4e4" },
        );
        svg += &line([x, TOP - ROW / 2.0], [x, bottom], colour, 1);
        svg += &text([x, TOP - ROW], "middle", GREY, &format!("{ratio:.1}×"));
    }
    for (row, (figure, ours, target)) in rows.enumerate() {
        let (y, Span(least, most)) = (TOP + ROW * row as f64, ours.ratio);
        let (colour, verdict) = if ours.misses() {
            (MISSED, ", missed")
        } else {
            (MET, "")
        };
        svg += &text([12.0, y + 4.0], "start", INK, &figure.title);
        svg += &text(
            [AXIS.0 - 30.0, y + 4.0],
            "end",
            GREY,
            &figure.rivals[0].name,
        );
        svg += &line([position(least), y], [position(most), y], colour, 4);
        svg += &(marker(least, y, colour) + &marker(most, y, colour));
        svg += &line(
            [position(target), y - 8.0],
            [position(target), y + 8.0],
            INK,
            2,
        );
        svg += &text(
            [AXIS.1 + 18.0, y + 4.0],
            "start",
            colour,
            &format!("{}{verdict}", ours.ratio),
        );
    }
    svg + "</svg>\n"
}
