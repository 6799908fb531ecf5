package chromium

import "context"

// DropWorkers asks through each tab, since a script's contexts keep their own. It
// empties the HTTP cache too, which a script can fill with answers of its own.
func (b *browser) DropWorkers(ctx context.Context) error {
	for _, s := range b.allSessions() {
		if s != s.tab.main {
			continue
		}
		err := b.call(ctx, s.id, "Storage.clearDataForOrigin", object{"origin": "*", "storageTypes": "service_workers,cache_storage"}, nil)
		if err == nil {
			err = b.call(ctx, s.id, "Network.clearBrowserCache", nil, nil)
		}
		if err := ignoreGone(err); err != nil {
			return err
		}
	}
	return nil
}
