//! The worker with every stage and backend. The page loads it after the first mask.

fn main() {
    maskscope_web::worker::run_full();
}
