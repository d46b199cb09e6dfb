# A pipeline for braid serve and braid map. See docs/platform.md.
name: orders-to-warehouse
description: Orders, as the warehouse wants them
sourceTopic: events.raw
destinationTopic: warehouse.fulfillment
eventTypes: [order.created]
fieldMappings:
  - {sourceField: orderId, destinationField: fulfillmentId}
  - {sourceField: total, destinationField: amount, conversion: TO_DOUBLE}
  - {sourceField: currency, destinationField: currency, defaultValue: EUR}
  - {sourceField: customer.country, destinationField: shipping.countryCode, conversion: TO_UPPER}
  - {sourceField: customer.email, destinationField: shipping.contact, conversion: MASK}
