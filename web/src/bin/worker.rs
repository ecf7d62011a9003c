//! The worker that the page starts with. It leaves out llguidance, which most requests never need.

fn main() {
    maskscope_web::worker::run(None);
}
