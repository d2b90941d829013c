package replica

// In a large world, each entity that changes lies on pages of its own, which have left the cache since the last tick.
// Go has no prefetch instruction, but a short loop that does nothing else keeps many reads under way at once, where the
// real work would wait for them one by one. What is read is summed into outbox.fetched, so that the compiler keeps it.

// prefetchBatch is how many entities are fetched together.
const prefetchBatch = 16

// prefetchChanged reads the memory that outbox.record is about to read.
func (ob *outbox) prefetchChanged(changed []*entity) {
	var sum int32
	for _, e := range changed {
		sum += int32(e.slot+e.changed[0]+e.group.changedAt) + int32(e.past.count) + int32(e.group.Priority)
	}
	width := len(ob.views.taken)
	for _, e := range changed {
		if !e.ours() || e.past.count == 0 {
			continue
		}
		sum += *e.past.cell(e.past.len()) + *e.past.cell(e.past.len() + 1)
		if e.slot < len(ob.summaries.bySlot) {
			sum += ob.summaries.bySlot[e.slot]
		}
		for column := 0; column < width; column += 2 {
			sum += ob.views.cells[e.slot*width+column].acked
		}
	}
	ob.fetched = sum
}

// prefetchBaselines reads the memory that packer.encode is about to read, for those that have yet to be coded in a batch of candidates. It returns
// where the batch ends.
func (pk *packer) prefetchBaselines(candidates []candidate, from int) (end int) {
	end = min(from+prefetchBatch, len(candidates))
	var sum int32
	for _, c := range candidates[from:end] {
		s := &pk.outbox.summaries.list[c.summary]
		if s.coded >= 0 || s.e.past.count == 0 || s.e.group.origin != nil {
			continue
		}
		past := &s.e.past
		at := past.len() - int(past.newest-c.view.acked)
		// These are the beginning and the end of each of the usual baselines.
		for _, back := range [...]int{0, 1, 2, 3, 4, 7, 8} {
			sum += *past.cell(at - back)
		}
		if ints := s.e.value.Ints; len(ints) > 0 {
			sum += ints[0]
		}
	}
	pk.outbox.fetched = sum
	return end
}

// prefetchExpected reads the memory that Component.Set is about to read.
func (ob *outbox) prefetchExpected(summaries []summary) {
	var sum int32
	for i := range summaries {
		e := summaries[i].e
		sum += int32(e.slot+len(e.value.Ints)+int(e.unsure)+int(e.touched)) + int32(len(e.group.members))
		if e.group.claim == nil && len(e.value.Ints) > 0 {
			sum += e.value.Ints[0]
		}
	}
	ob.fetched = sum
}
