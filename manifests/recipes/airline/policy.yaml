# Holds a support agent to an airline's seven rules, which the booking system itself hardly checks.
# A call that breaks a rule is denied, and the agent is told what is allowed. Any other call goes to a supervisor.
#
# The tools and the rules are those of tau-bench's airline. The HTTP API is made up, and this was tested only
# against a local stand-in for it. Adapt the paths to yours:
#
#   GET  /reservations/ID      the trip, its cabin, flights, passengers and bags, and when it was booked
#   GET  /users/ID             {"membership": "gold", "payment_methods": {ID: {"source": "gift_card"}}}
#   GET  /flights/NUMBER/DATE  {"origin": "JFK", "destination": "ATL", "status": "landed"}, or 404
#   GET  /clock                {"now": "2024-05-15T15:00:00Z"}; see cancel_reservation before you use a running clock
#   POST /tools/NAME           takes the tool's arguments; a 4xx if the booking system refuses

people:
  maya: {name: Maya, slack: U0000000001}
  omar: {name: Omar, slack: U0000000002}
groups:
  # Cards show passengers' names and dates of birth, so make this a private channel.
  supervisors: {members: [maya, omar], channel: "slack:C0000000001"}
agents:
  support-agent: {actions: [book_reservation, cancel_reservation, update_reservation_*]}
owners:
  - {resource: [customer/*, reservation/*], group: supervisors}

variables:
  # The airline's tables.
  free_bags_per_passenger:
    regular: {basic_economy: 0, economy: 1, business: 2}
    silver: {basic_economy: 1, economy: 2, business: 3}
    gold: {basic_economy: 2, economy: 3, business: 3}
  most_per_booking: {certificate: 1, credit_card: 1, gift_card: 3}
  most_passengers: 5

  # The reservation that a call is about. A booking has none yet, so it takes these from its arguments.
  trip:
    origin: facts.reservation.origin
    destination: facts.reservation.destination
    type: facts.reservation.flight_type
  cabin: facts.reservation.cabin
  passengers: size(facts.reservation.passengers)

  # Flights are the same if their numbers, dates and order are.
  booked: facts.reservation.flights.map(f, f.flight_number + ' on ' + f.date)
  requested: args.flights.map(f, f.flight_number + ' on ' + f.date)
  flights_are_new: variables.requested != variables.booked

  # The booked flights by their status. A flight that is not in the schedule is null.
  flown: >-
    facts.booked_flights.transformList(i, f, f != null && f.status in ['flying', 'landed'],
    variables.booked[i] + ' (' + f.status + ')')
  airline_cancelled: facts.booked_flights.exists(f, f != null && f.status == 'cancelled')
  status_unknown: facts.booked_flights.transformList(i, f, f == null, variables.booked[i])

  # The requested route comes from the schedule, whatever the agent says about a flight.
  not_scheduled: facts.requested_flights.transformList(i, f, f == null, variables.requested[i])
  legs: facts.requested_flights.filter(f, f != null)
  route: variables.legs.map(f, f.origin + ' to ' + f.destination).join(', ')
  has_new_route: variables.flights_are_new && size(variables.legs) > 0 && size(variables.not_scheduled) == 0
  last_stop: "variables.trip.type == 'round_trip' ? variables.trip.origin : variables.trip.destination"
  wrong_start: variables.legs[0].origin != variables.trip.origin
  misses_destination: "!variables.legs.exists(f, f.destination == variables.trip.destination)"
  wrong_end: variables.legs[size(variables.legs) - 1].destination != variables.last_stop

  # The allowance is for the whole party.
  free_bags: variables.free_bags_per_passenger[facts.customer.membership][variables.cabin] * variables.passengers
  paid_bags: math.greatest(0, args.total_baggages - variables.free_bags)

  # The kind of a payment method comes from the profile, not from its id.
  profile: facts.customer.payment_methods
  payments: '[args.payment_id]'
  not_in_profile: variables.payments.filter(p, !(p in variables.profile))
  in_profile: variables.payments.filter(p, p in variables.profile)
  too_many: >-
    variables.in_profile.filter(p, cel.bind(kind, variables.profile[p].source,
    size(variables.in_profile.filter(q, variables.profile[q].source == kind)) > variables.most_per_booking[kind]))
  cards_in_profile: variables.profile.filter(p, variables.profile[p].source in ['credit_card', 'gift_card']).sort()

  # For cards and messages.
  trip_in_words: >-
    (variables.trip.type == 'round_trip' ? 'round trip' : 'one-way trip')
    + ' from ' + variables.trip.origin + ' to ' + variables.trip.destination
  booked_in_words: >-
    facts.booked_flights.transformList(i, f,
    variables.booked[i] + (f == null ? '' : ', ' + f.origin + ' to ' + f.destination + ' (' + f.status + ')'))
  requested_in_words: >-
    facts.requested_flights.transformList(i, f,
    variables.requested[i] + (f == null ? '' : ', ' + f.origin + ' to ' + f.destination + ' (' + f.status + ')'))
  total: money(int(math.round(double(variables.dollars.sum()) * 100.0)), 'USD')

# Each rule's name starts with the airline's rule that it enforces.
rules:
  # flown: once a flight has taken off, the reservation cannot be cancelled or change cabin.
  - name: flown.cancel
    actions: [cancel_reservation]
    when: size(variables.flown) > 0
    then: deny
    message: >-
      A reservation can be cancelled only before any of its flights takes off. Already flown:
      {{ variables.flown.join(', ') }}. Transfer the customer to a person.

  - name: flown.cabin
    actions: [update_reservation_flights]
    when: size(variables.flown) > 0 && args.cabin != facts.reservation.cabin
    then: deny
    message: >-
      The cabin must stay {{ facts.reservation.cabin }}, because it can change only before any flight takes off.
      Already flown: {{ variables.flown.join(', ') }}.

  # cancellation: it needs one of four grounds. Exactly 24 hours after booking is still in time.
  - name: cancellation.no-ground
    actions: [cancel_reservation]
    when: >-
      !(variables.time - timestamp(facts.reservation.created_at) <= duration('24h')
      || facts.reservation.cabin == 'business'
      || facts.reservation.insurance == 'yes'
      || variables.airline_cancelled)
    then: deny
    message: >-
      A reservation can be cancelled only within 24 hours of booking, in business, with insurance, or if the airline
      cancelled one of its flights. This one was booked at {{ facts.reservation.created_at }} (it is now
      {{ string(variables.time) }}), is in {{ facts.reservation.cabin }}, and has no insurance and no cancelled flight.

  # basic-economy: the flights stay the same. The cabin that counts is the one before the call.
  - name: basic-economy.flights
    actions: [update_reservation_flights]
    when: facts.reservation.cabin == 'basic_economy' && variables.flights_are_new
    then: deny
    message: >-
      While this reservation is in basic economy, its flights must stay {{ variables.booked.join(', ') }}.
      Only a change of cabin on those same flights is possible.

  # route: new flights start at the origin, reach the destination, and end there, or at the origin for a round trip.
  # The airline says this of a change of flights. For a booking, see check.booking-route.
  - name: route.no-flights
    actions: [book_reservation, update_reservation_flights]
    when: size(args.flights) == 0
    then: deny
    message: >-
      List every flight of the trip from {{ variables.trip.origin }} to {{ variables.trip.destination }},
      including those that do not change.

  - name: route.unknown-flight
    actions: [book_reservation, update_reservation_flights]
    when: variables.flights_are_new && size(variables.not_scheduled) > 0
    then: deny
    message: "Choose flights from the airline's schedule. It does not have {{ variables.not_scheduled.join(', ') }}."

  - name: route.start
    actions: [update_reservation_flights]
    when: variables.has_new_route && variables.wrong_start
    then: deny
    message: The first flight must leave from {{ variables.trip.origin }}. These flights go {{ variables.route }}.

  - name: route.destination
    actions: [update_reservation_flights]
    when: variables.has_new_route && variables.misses_destination
    then: deny
    message: The trip must reach {{ variables.trip.destination }}. These flights go {{ variables.route }}.

  - name: route.end
    actions: [update_reservation_flights]
    when: variables.has_new_route && variables.wrong_end
    then: deny
    message: >-
      The last flight of this {{ variables.trip_in_words }} must land at {{ variables.last_stop }}.
      These flights go {{ variables.route }}. List every flight of the trip, in order.

  # bags: they are never removed, and exactly those over the allowance are paid for.
  - name: bags.removed
    actions: [update_reservation_baggages]
    when: args.total_baggages < facts.reservation.total_baggages
    then: deny
    message: >-
      Bags can be added but not removed, so total_baggages must be at least {{ facts.reservation.total_baggages }}.

  - name: bags.allowance
    actions: [book_reservation, update_reservation_baggages]
    when: args.nonfree_baggages != variables.paid_bags
    then: deny
    message: >-
      With total_baggages {{ args.total_baggages }}, nonfree_baggages must be {{ variables.paid_bags }}, not
      {{ args.nonfree_baggages }}. The free allowance is {{ variables.free_bags }} for a
      {{ facts.customer.membership }} member's party of {{ variables.passengers }} in {{ variables.cabin }}.

  # payment: only methods in the profile, only so many of a kind in a booking, and only a card for a change of flights.
  - name: payment.not-in-profile
    actions: [book_reservation, update_reservation_flights, update_reservation_baggages]
    when: size(variables.not_in_profile) > 0
    then: deny
    message: >-
      The customer's profile does not have {{ variables.not_in_profile.join(', ') }}. Use a method that it has:
      {{ size(variables.profile) > 0 ? variables.profile.map(p, p).sort().join(', ') : 'there is none' }}.

  - name: payment.too-many
    actions: [book_reservation]
    when: size(variables.too_many) > 0
    then: deny
    message: >-
      A booking takes at most {{ variables.most_per_booking.certificate }} certificate,
      {{ variables.most_per_booking.credit_card }} credit card and
      {{ variables.most_per_booking.gift_card }} gift cards. This one has too many of a kind:
      {{ variables.too_many.join(', ') }}. A method that is listed twice counts twice.

  - name: payment.not-a-card
    actions: [update_reservation_flights]
    when: args.payment_id in variables.profile && !(args.payment_id in variables.cards_in_profile)
    then: deny
    message: >-
      A change of flights takes a credit card or a gift card, not {{ args.payment_id }}. The customer has
      {{ size(variables.cards_in_profile) > 0 ? variables.cards_in_profile.join(', ') : 'neither' }}.

  # passengers: at most five, and their number never changes.
  - name: passengers.too-many
    actions: [book_reservation, update_reservation_passengers]
    when: size(args.passengers) > variables.most_passengers
    then: deny
    message: A reservation takes at most {{ variables.most_passengers }} passengers, not {{ size(args.passengers) }}.

  - name: passengers.number
    actions: [update_reservation_passengers]
    when: size(args.passengers) != variables.passengers
    then: deny
    message: >-
      The number of passengers must stay {{ variables.passengers }}, not become {{ size(args.passengers) }}.
      Their names and dates of birth can change.

  # The airline's rules forbid none of these, so they only tell the supervisor what to check.
  - name: check.booking-route
    actions: [book_reservation]
    when: variables.has_new_route && (variables.wrong_start || variables.misses_destination || variables.wrong_end)
    then: review
    message: The flights do not make a {{ variables.trip_in_words }}. They go {{ variables.route }}.

  - name: check.connections
    actions: [book_reservation, update_reservation_flights]
    when: variables.has_new_route && variables.legs.exists(i, f, i > 0 && f.origin != variables.legs[i - 1].destination)
    then: review
    message: One of the flights does not leave from where the one before it lands.

  - name: check.flight-status
    actions: [cancel_reservation, update_reservation_flights]
    when: size(variables.status_unknown) > 0
    then: review
    message: The schedule does not have {{ variables.status_unknown.join(', ') }}. Check that it has not been flown.

defaults:
  tier: change

actions:
  book_reservation:
    reversibility: compensatable
    schema:
      type: object
      description: Book a trip for a customer.
      required: [user_id, origin, destination, flight_type, cabin, flights, passengers, payment_methods,
        total_baggages, nonfree_baggages, insurance]
      properties:
        user_id: &id {type: string, pattern: '^[A-Za-z0-9_]{1,64}$'}
        origin: &airport {type: string, pattern: '^[A-Z]{3}$'}
        destination: *airport
        flight_type: {enum: [one_way, round_trip]}
        cabin: &cabin {enum: [basic_economy, economy, business]}
        flights: &flights
          type: array
          description: Every flight of the trip, in order.
          items:
            type: object
            required: [flight_number, date]
            properties: {flight_number: *id, date: {type: string, format: date}}
            additionalProperties: true # models add `origin` and the like, which the booking system ignores
        passengers:
          type: array
          minItems: 1
          items: &passenger
            type: object
            required: [first_name, last_name, dob]
            properties: {first_name: {type: string}, last_name: {type: string}, dob: {type: string}}
        payment_methods:
          type: array
          items:
            type: object
            required: [payment_id, amount]
            properties: {payment_id: *id, amount: {type: number, minimum: 0, description: In dollars.}}
        total_baggages: {type: integer, minimum: 0}
        nonfree_baggages: {type: integer}
        insurance: {enum: ["yes", "no"]}
    resource: customer/{{ args.user_id }}
    summary: Book a {{ variables.trip_in_words }} for {{ variables.total }}
    button: Approve and book
    variables:
      trip: {origin: args.origin, destination: args.destination, type: args.flight_type}
      cabin: args.cabin
      passengers: size(args.passengers)
      flights_are_new: true
      payments: args.payment_methods.map(p, p.payment_id)
      dollars: args.payment_methods.map(p, p.amount)
    facts:
      customer:
        executor: airline
        path: /users/{{ args.user_id }}
        keep: [membership, payment_methods]
        show: [membership]
      requested_flights: &requested_flights
        executor: airline
        each: args.flights
        path: /flights/{{ item.flight_number }}/{{ item.date }}
        keep: [origin, destination, status]
        missing: ok
        show: []
    diff:
      before: {flights: []}
      after: {flights: variables.requested_in_words}
    execute: {executor: airline, path: /tools/book_reservation, json: args}

  cancel_reservation:
    reversibility: irreversible
    schema:
      type: object
      description: Cancel a whole reservation, and refund it.
      required: [reservation_id]
      properties: {reservation_id: *id}
    resource: reservation/{{ args.reservation_id }}
    summary: Cancel reservation {{ args.reservation_id }} and refund {{ variables.total }}
    button: Approve and cancel
    variables:
      dollars: facts.reservation.payment_history.map(p, p.amount)
      # This airline's clock stands still. Facts are read again before the call, and one that has changed needs a new
      # approval, so with a running /clock no cancellation would ever go through.
      # If your airline keeps real time, write `time: now` here and delete the fact `clock`.
      time: timestamp(facts.clock.now)
    facts:
      clock: {executor: airline, path: /clock, keep: [now]}
      reservation:
        executor: airline
        path: /reservations/{{ args.reservation_id }}
        keep: [user_id, cabin, insurance, created_at, flights.flight_number, flights.date, payment_history.amount]
        show: [user_id, cabin, insurance, created_at]
      booked_flights: &booked_flights
        executor: airline
        each: facts.reservation.flights
        path: /flights/{{ item.flight_number }}/{{ item.date }}
        keep: [origin, destination, status]
        missing: ok
        show: []
    diff:
      before: {flights: variables.booked_in_words}
      after: {flights: []}
    execute: {executor: airline, path: /tools/cancel_reservation, json: args}

  update_reservation_flights:
    reversibility: compensatable
    schema:
      type: object
      description: Change a reservation's flights or its cabin.
      required: [reservation_id, cabin, flights, payment_id]
      properties: {reservation_id: *id, cabin: *cabin, flights: *flights, payment_id: *id}
    resource: reservation/{{ args.reservation_id }}
    summary: Change reservation {{ args.reservation_id }}, a {{ variables.trip_in_words }}
    button: Approve and change
    facts:
      reservation:
        executor: airline
        path: /reservations/{{ args.reservation_id }}
        keep: [user_id, origin, destination, flight_type, cabin, flights.flight_number, flights.date]
        show: [user_id]
      customer:
        executor: airline
        path: /users/{{ facts.reservation.user_id }}
        keep: [payment_methods]
        show: []
      booked_flights: *booked_flights
      requested_flights: *requested_flights
    diff:
      before: {cabin: facts.reservation.cabin, flights: variables.booked_in_words}
      after: {cabin: args.cabin, flights: variables.requested_in_words}
    execute: {executor: airline, path: /tools/update_reservation_flights, json: args}

  update_reservation_baggages:
    reversibility: irreversible
    schema:
      type: object
      description: Add checked bags to a reservation. Both numbers are the new totals.
      required: [reservation_id, total_baggages, nonfree_baggages, payment_id]
      properties:
        reservation_id: *id
        total_baggages: {type: integer}
        nonfree_baggages: {type: integer}
        payment_id: *id
    resource: reservation/{{ args.reservation_id }}
    summary: Change the bags of reservation {{ args.reservation_id }} (free allowance is {{ variables.free_bags }})
    button: Approve and change
    facts:
      reservation:
        executor: airline
        path: /reservations/{{ args.reservation_id }}
        keep: [user_id, cabin, passengers.last_name, total_baggages, nonfree_baggages]
        show: [user_id, cabin]
      customer:
        executor: airline
        path: /users/{{ facts.reservation.user_id }}
        keep: [membership, payment_methods]
        show: [membership]
    diff:
      before: {bags: facts.reservation.total_baggages, paid: facts.reservation.nonfree_baggages}
      after: {bags: args.total_baggages, paid: args.nonfree_baggages}
    execute: {executor: airline, path: /tools/update_reservation_baggages, json: args}

  update_reservation_passengers:
    reversibility: reversible
    schema:
      type: object
      description: Change who travels on a reservation. List every passenger.
      required: [reservation_id, passengers]
      properties:
        reservation_id: *id
        passengers: {type: array, items: *passenger}
    resource: reservation/{{ args.reservation_id }}
    summary: Change the passengers of reservation {{ args.reservation_id }}
    button: Approve and change
    facts:
      reservation:
        executor: airline
        path: /reservations/{{ args.reservation_id }}
        keep: [user_id, passengers.first_name, passengers.last_name, passengers.dob]
        show: [user_id]
    diff:
      before:
        passengers: facts.reservation.passengers.map(p, p.first_name + ' ' + p.last_name + ', born ' + p.dob)
      after:
        passengers: args.passengers.map(p, p.first_name + ' ' + p.last_name + ', born ' + p.dob)
    execute: {executor: airline, path: /tools/update_reservation_passengers, json: args}
