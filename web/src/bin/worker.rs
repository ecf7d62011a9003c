//! The worker that makes the masks. The page starts with it, so it holds nothing that the first mask can do without.

fn main() {
    maskscope_web::worker::run_masks();
}
