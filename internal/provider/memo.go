package provider

import "sync"

// memo computes each key's value once, also when Terraform asks for it from several blocks at a time.
type memo[K comparable, V any] struct{ entries sync.Map }

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	once, _ := m.entries.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}

func (m *memo[K, V]) forget(key K) { m.entries.Delete(key) }
