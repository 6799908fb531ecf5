package store

import (
	"context"

	"github.com/rigs/rigs/shim/link"
)

var domainScript = script("domain")

// Domains gives the port that each of a terminal's dev domains leads to.
func (s *Store) Domains(ctx context.Context, ref link.Ref) (map[string]uint16, error) {
	domains := map[string]uint16{}
	stored, err := s.redis.HGet(ctx, rowKey(ref), "domains").Result()
	if err != nil {
		return domains, failure(err)
	}
	err = decode(stored, &domains)
	return domains, err
}

// SetDomain gives a port one dev domain, taking it from any other port, or none
// if domain is empty.
func (s *Store) SetDomain(ctx context.Context, ref link.Ref, port uint16, domain string) error {
	found, err := domainScript.Run(ctx, s.redis, []string{rowKey(ref)}, domain, port).Bool()
	if err == nil && !found {
		return ErrNoRig
	}
	return failure(err)
}
