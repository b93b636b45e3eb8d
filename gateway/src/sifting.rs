//! Filters for short lists whose outcome a processor cannot foresee. Every item is written and only some are counted, so
//! they have no branch.

#[inline(always)]
pub fn retain<T: Copy>(items: &mut Vec<T>, mut stays: impl FnMut(&T) -> bool) {
    let all = &mut items[..];
    let mut kept = 0;
    for place in 0..all.len() {
        let item = all[place];
        all[kept] = item;
        kept += usize::from(stays(&item));
    }
    items.truncate(kept);
}

/// The same, and replaces `dropped` with the others.
#[inline(always)]
pub fn sift<T: Copy>(items: &mut Vec<T>, dropped: &mut Vec<T>, mut stays: impl FnMut(&T) -> bool) {
    dropped.clone_from(items);
    let room = &mut dropped[..];
    let mut count = 0;
    retain(items, |item| {
        let stays = stays(item);
        room[count] = *item;
        count += usize::from(!stays);
        stays
    });
    dropped.truncate(count);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_parts_keep_their_order() {
        let [mut items, mut dropped] = [vec![1, 2, 4, 5, 7, 8], vec![9]];
        sift(&mut items, &mut dropped, |item| item % 2 == 0);
        assert_eq!([items, dropped], [[2, 4, 8], [1, 5, 7]]);
    }
}
