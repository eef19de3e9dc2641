//! Text for logs, events and conditions.

pub fn shorten(text: &str, most_bytes: usize) -> String {
    text.get(..text.floor_char_boundary(most_bytes)).unwrap_or_default().into()
}

/// An error with its chain of causes, each said once.
pub fn causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in
        std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string)
    {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
