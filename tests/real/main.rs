//! Suites that need Node, tmux and the real clients: `npm ci --ignore-scripts` here, then `cargo test --test real`.
//!
//! The clients talk to a scripted model on loopback, with a made-up key, in a network namespace of their own. Making
//! one takes root or `unshare -r`.

mod added_client;
mod conversations;
mod full_disk;
mod gates;
mod gemini;
mod hands_free;
mod headless;
mod history;
mod keys;
mod model;
mod onboarding;
mod opencode;
mod outages;
mod past;
mod review;
mod rig;
mod roles;
mod sandbox;
mod sdk;
mod service;
mod setup;
mod steering;
mod up;
mod upgrade;
mod waiting;
mod wake_up_times;
mod window;
