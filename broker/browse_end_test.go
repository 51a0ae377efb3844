package broker

import "testing"

func TestOneModestPageHoldsAnyRunOfPositions(t *testing.T) {
	for _, length := range []int64{1, 2, 7, 50, 1000} {
		for from := int64(0); from < 2_000_000; from += 1 + from/300 {
			page, size := pageOver(from, from+length)
			if (page-1)*size > from || page*size < from+length || size > 3*length+10 {
				t.Fatalf("%d from %d are given page %d of size %d", length, from, page, size)
			}
		}
	}
}
