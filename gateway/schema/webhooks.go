package schema

import "time"

// WebhookRequest is the body of POST /v1/webhooks.
type WebhookRequest struct {
	URL string `json:"url" required:"true" min:"1" max:"2048"`
	// Events is empty for every type.
	Events []string `json:"events,omitzero" single:"true" max:"64"`
}

// Webhook is an endpoint that is sent a workspace's events.
type Webhook struct {
	ID        string      `json:"id"`
	URL       string      `json:"url"`
	Events    []EventType `json:"events"`
	CreatedAt time.Time   `json:"created_at"`
}

// NewWebhook answers POST /v1/webhooks. Nothing else shows the secret.
type NewWebhook struct {
	Webhook
	Secret string `json:"secret"`
}

// WebhookList answers GET /v1/webhooks, oldest first.
type WebhookList struct {
	Webhooks []Webhook `json:"webhooks"`
}

// WebhookMessage is the body that an endpoint gets.
type WebhookMessage struct {
	Type        EventType `json:"type"`
	Timestamp   time.Time `json:"timestamp"`
	WorkspaceID string    `json:"workspace_id"`
	Data        Event     `json:"data"`
}

// Outcomes of a Delivery.
const (
	Delivered = "delivered"
	Retrying  = "retrying"
	Abandoned = "abandoned"
)

// Delivery is one attempt to send an event.
type Delivery struct {
	// MessageID is the header webhook-id.
	MessageID  string    `json:"message_id"`
	Type       EventType `json:"type"`
	RigID      string    `json:"rig_id,omitzero"`
	Attempt    int       `json:"attempt"`
	At         time.Time `json:"at"`
	DurationMS int64     `json:"duration_ms"`
	// Status is the endpoint's. If it gave none, Error says why.
	Status  int       `json:"status,omitzero"`
	Error   string    `json:"error,omitzero"`
	Outcome string    `json:"outcome"`
	RetryAt time.Time `json:"retry_at,omitzero"`
}

// DeliveryList answers GET /v1/webhooks/{id}/deliveries, newest first.
type DeliveryList struct {
	Deliveries []Delivery `json:"deliveries"`
	// Waiting counts the events that will be tried again.
	Waiting int64 `json:"waiting"`
}
