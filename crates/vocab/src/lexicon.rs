//! A model's entries as its file spells them, end to end, and found by their text.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::TokenId;

/// An entry's place in the file, which its id need not be.
pub(crate) type Place = usize;

#[derive(Default)]
pub(crate) struct Listing {
    text: String,
    /// Where each entry starts and ends, and its id.
    entries: Vec<(u32, u32, TokenId)>,
}

impl Listing {
    pub(crate) fn push(&mut self, entry: &str, id: TokenId) {
        let start = self.text.len() as u32;
        self.text.push_str(entry);
        self.entries.push((start, self.text.len() as u32, id));
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn text(&self, place: Place) -> &str {
        let (start, end, _) = self.entries[place];
        &self.text[start as usize..end as usize]
    }

    pub(crate) fn id(&self, place: Place) -> TokenId {
        self.entries[place].2
    }

    pub(crate) fn highest_id(&self) -> Option<TokenId> {
        self.entries.iter().map(|entry| entry.2).max()
    }
}

pub(crate) struct Lexicon {
    pub(crate) listing: Listing,
    places: HashTable<u32>,
}

impl Lexicon {
    /// Of entries with the same text, the last counts.
    pub(crate) fn new(listing: Listing) -> Self {
        let mut places = HashTable::with_capacity(listing.len());
        let text = |place: &u32| listing.text(*place as Place);
        let hash = |place: &u32| FxBuildHasher.hash_one(text(place));
        for place in 0..listing.len() as u32 {
            places.entry(hash(&place), |known| text(known) == text(&place), hash).insert(place);
        }
        Self { listing, places }
    }

    pub(crate) fn find(&self, entry: &str) -> Option<Place> {
        let found =
            self.places.find(FxBuildHasher.hash_one(entry), |&place| self.listing.text(place as Place) == entry);
        found.map(|&place| place as Place)
    }

    /// How many different entries there are.
    pub(crate) fn count(&self) -> usize {
        self.places.len()
    }
}
