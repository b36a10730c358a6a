# The edges of each rule, with made-up people and flights. Run: countersign policy test cases.yaml
# A value is written out where it is first used (&name), and repeated by its name (*name).
cases:
  # cancellation
  - name: one second too late to cancel
    proposal:
      agent: support-agent
      action: cancel_reservation
      args: {reservation_id: KITE42}
    facts:
      clock: &now {now: "2031-03-09T12:00:00Z"}
      reservation: &reservation {user_id: ines_varga_12, origin: OSL, destination: LIS, flight_type: one_way,
        cabin: economy, insurance: "no", created_at: "2031-03-08T11:59:59Z", payment_history: [{amount: 310}],
        total_baggages: 1, nonfree_baggages: 0, flights: [&out {flight_number: ZZ101, date: "2031-03-10"}],
        passengers: [&ines {first_name: Ines, last_name: Varga, dob: "1984-06-02"},
          &tomas {first_name: Tomas, last_name: Varga, dob: "2012-11-23"}]}
      booked_flights: [&OSL-LIS {origin: OSL, destination: LIS, status: available}]
    expect: {verdict: deny, rule: cancellation.no-ground, says: "booked at 2031-03-08T11:59:59Z"}

  - name: exactly 24 hours after booking
    proposal:
      agent: support-agent
      action: cancel_reservation
      args: {reservation_id: KITE42}
    facts:
      clock: *now
      reservation: {<<: *reservation, created_at: "2031-03-08T12:00:00Z"}
      booked_flights: [*OSL-LIS]
    expect: {verdict: review, rule: []}

  - name: business can be cancelled
    proposal:
      agent: support-agent
      action: cancel_reservation
      args: {reservation_id: KITE42}
    facts:
      clock: *now
      reservation: {<<: *reservation, cabin: business}
      booked_flights: [*OSL-LIS]
    expect: {verdict: review, rule: []}

  - name: an insured trip can be cancelled
    proposal:
      agent: support-agent
      action: cancel_reservation
      args: {reservation_id: KITE42}
    facts:
      clock: *now
      reservation: {<<: *reservation, insurance: "yes"}
      booked_flights: [*OSL-LIS]
    expect: {verdict: review, rule: []}

  - name: the airline cancelled a flight
    proposal:
      agent: support-agent
      action: cancel_reservation
      args: {reservation_id: KITE42}
    facts:
      clock: *now
      reservation: *reservation
      booked_flights: [&cancelled {origin: OSL, destination: LIS, status: cancelled}]
    expect: {verdict: review, rule: []}

  - name: a delay is no ground
    proposal:
      agent: support-agent
      action: cancel_reservation
      args: {reservation_id: KITE42}
    facts:
      clock: *now
      reservation: *reservation
      booked_flights: [&delayed {origin: OSL, destination: LIS, status: delayed}]
    expect: {verdict: deny, rule: cancellation.no-ground}

  - name: a flight that is not in the schedule is no ground
    proposal:
      agent: support-agent
      action: cancel_reservation
      args: {reservation_id: KITE42}
    facts:
      clock: *now
      reservation: *reservation
      booked_flights: [null]
    expect: {verdict: deny, rule: cancellation.no-ground}

  # flown
  - name: a trip that has begun cannot be cancelled
    proposal:
      agent: support-agent
      action: cancel_reservation
      args: {reservation_id: KITE42}
    facts:
      clock: *now
      reservation: {<<: *reservation, cabin: business, flights: [*out,
        &back {flight_number: ZZ102, date: "2031-03-17"}]}
      booked_flights: [&landed {origin: OSL, destination: LIS, status: landed},
        &LIS-OSL {origin: LIS, destination: OSL, status: available}]
    expect: {verdict: deny, rule: flown.cancel, says: "ZZ101 on 2031-03-10 (landed)"}

  - name: a supervisor checks a flight whose status is unknown
    proposal:
      agent: support-agent
      action: cancel_reservation
      args: {reservation_id: KITE42}
    facts:
      clock: *now
      reservation: {<<: *reservation, cabin: business}
      booked_flights: [null]
    expect: {verdict: review, rule: check.flight-status}

  - name: no change of cabin in the air
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: business, payment_id: visa, flights: [*out]}
    facts:
      reservation: *reservation
      customer: &customer {membership: regular,
        payment_methods: {visa: {source: credit_card}, amex: {source: credit_card},
        cert1: {source: certificate}, cert2: {source: certificate}, gift1: {source: gift_card},
        gift2: {source: gift_card}, gift3: {source: gift_card}, gift4: {source: gift_card}}}
      booked_flights: [&flying {origin: OSL, destination: LIS, status: flying}]
      requested_flights: [*flying]
    expect: {verdict: deny, rule: flown.cabin, says: "must stay economy"}

  - name: the flight home can change after the flight out
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: economy, payment_id: visa, flights: [*out, *back]}
    facts:
      reservation: {<<: *reservation, flight_type: round_trip}
      customer: *customer
      booked_flights: [*landed]
      requested_flights: [*landed, *LIS-OSL]
    expect: {verdict: review, rule: []}

  # basic-economy
  - name: basic economy keeps its date
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: basic_economy, payment_id: visa,
        flights: [&later {flight_number: ZZ101, date: "2031-03-11"}]}
    facts:
      reservation: {<<: *reservation, cabin: basic_economy}
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: [*OSL-LIS]
    expect: {verdict: deny, rule: basic-economy.flights, says: "must stay ZZ101 on 2031-03-10"}

  - name: an upgrade on the same flights
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: economy, payment_id: visa, flights: [*out]}
    facts:
      reservation: {<<: *reservation, cabin: basic_economy}
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: [*OSL-LIS]
    expect: {verdict: review, rule: []}

  - name: an upgrade cannot bring new flights with it
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: economy, payment_id: visa, flights: [*later]}
    facts:
      reservation: {<<: *reservation, cabin: basic_economy}
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: [*OSL-LIS]
    expect: {verdict: deny, rule: basic-economy.flights}

  - name: a repeated flight is a change
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: economy, payment_id: visa, flights: [*out, *out]}
    facts:
      reservation: {<<: *reservation, cabin: basic_economy}
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: [*OSL-LIS, *OSL-LIS]
    expect: {verdict: deny, rule: basic-economy.flights}

  - name: new flights on the way into basic economy
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: basic_economy, payment_id: visa, flights: [*later]}
    facts:
      reservation: *reservation
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: [*OSL-LIS]
    expect: {verdict: review, rule: []}

  # route
  - name: a connection
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: economy, payment_id: visa,
        flights: [&hop1 {flight_number: ZZ201, date: "2031-03-10"}, &hop2 {flight_number: ZZ202, date: "2031-03-10"}]}
    facts:
      reservation: *reservation
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: [&OSL-AMS {origin: OSL, destination: AMS, status: available},
        &AMS-LIS {origin: AMS, destination: LIS, status: available}]
    expect: {verdict: review, rule: []}

  - name: only the second half of a connection
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: economy, payment_id: visa, flights: [*hop2]}
    facts:
      reservation: *reservation
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: [*AMS-LIS]
    expect: {verdict: deny, rule: route.start, says: "must leave from OSL"}

  - name: a connection in the wrong order
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: economy, payment_id: visa, flights: [*hop2, *hop1]}
    facts:
      reservation: *reservation
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: [*AMS-LIS, *OSL-AMS]
    expect: {verdict: deny, rule: [route.start, route.end]}

  - name: a one-way trip that comes back
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: economy, payment_id: visa, flights: [*out, *back]}
    facts:
      reservation: *reservation
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: [*OSL-LIS, *LIS-OSL]
    expect: {verdict: deny, rule: route.end, says: "must land at LIS"}

  - name: a round trip that does not come back
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: economy, payment_id: visa, flights: [*later]}
    facts:
      reservation: {<<: *reservation, flight_type: round_trip}
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: [*OSL-LIS]
    expect: {verdict: deny, rule: route.end, says: "must land at OSL"}

  - name: a round trip that turns back early
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: economy, payment_id: visa, flights: [*hop1, *back]}
    facts:
      reservation: {<<: *reservation, flight_type: round_trip}
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: [*OSL-AMS, &AMS-OSL {origin: AMS, destination: OSL, status: available}]
    expect: {verdict: deny, rule: route.destination, says: "must reach LIS"}

  - name: no flights
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: economy, payment_id: visa, flights: []}
    facts:
      reservation: *reservation
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: []
    expect: {verdict: deny, rule: route.no-flights}

  - name: a flight that is not in the schedule
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: economy, payment_id: visa, flights: [*hop1, *hop2]}
    facts:
      reservation: *reservation
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: [*OSL-AMS, null]
    expect: {verdict: deny, rule: route.unknown-flight, says: "ZZ202 on 2031-03-10"}

  - name: a change of cabin brings no new flights
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: business, payment_id: visa, flights: [*out]}
    facts:
      reservation: *reservation
      customer: *customer
      booked_flights: [*OSL-AMS]
      requested_flights: [*OSL-AMS]
    expect: {verdict: review, rule: []}

  - name: a supervisor checks a gap between flights
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: economy, payment_id: visa, flights: [*hop1, *later]}
    facts:
      reservation: *reservation
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: [*OSL-AMS, *OSL-LIS]
    expect: {verdict: review, rule: check.connections}

  - name: a booking
    proposal:
      agent: support-agent
      action: book_reservation
      args: &booking {user_id: ines_varga_12, origin: OSL, destination: LIS, flight_type: one_way, cabin: economy,
        flights: [*out], passengers: [*ines], payment_methods: [{payment_id: visa, amount: 155.5}],
        total_baggages: 1, nonfree_baggages: 0, insurance: "no"}
    facts:
      customer: *customer
      requested_flights: [*OSL-LIS]
    expect: {verdict: review, rule: []}

  - name: a supervisor checks a booking that ends elsewhere
    proposal:
      agent: support-agent
      action: book_reservation
      args: *booking
    facts:
      customer: *customer
      requested_flights: [*OSL-AMS]
    expect: {verdict: review, rule: check.booking-route, says: "They go OSL to AMS"}

  # bags
  - name: bags are not removed
    proposal:
      agent: support-agent
      action: update_reservation_baggages
      args: {reservation_id: KITE42, total_baggages: 0, nonfree_baggages: 0, payment_id: visa}
    facts:
      reservation: *reservation
      customer: *customer
    expect: {verdict: deny, rule: bags.removed, says: "at least 1"}

  - name: two regular passengers in economy pay for the third bag
    proposal:
      agent: support-agent
      action: update_reservation_baggages
      args: {reservation_id: KITE42, total_baggages: 3, nonfree_baggages: 1, payment_id: visa}
    facts:
      reservation: *reservation
      customer: *customer
    expect: {verdict: review, rule: []}

  - name: a regular member in basic economy pays for every bag
    proposal:
      agent: support-agent
      action: update_reservation_baggages
      args: {reservation_id: KITE42, total_baggages: 2, nonfree_baggages: 0, payment_id: visa}
    facts:
      reservation: {<<: *reservation, cabin: basic_economy}
      customer: *customer
    expect: {verdict: deny, rule: bags.allowance, says: "must be 2, not 0"}

  - name: two silver passengers in business have six free bags
    proposal:
      agent: support-agent
      action: update_reservation_baggages
      args: {reservation_id: KITE42, total_baggages: 7, nonfree_baggages: 1, payment_id: visa}
    facts:
      reservation: {<<: *reservation, cabin: business}
      customer: {<<: *customer, membership: silver}
    expect: {verdict: review, rule: []}

  - name: a gold member is not charged for a free bag
    proposal:
      agent: support-agent
      action: update_reservation_baggages
      args: {reservation_id: KITE42, total_baggages: 6, nonfree_baggages: 1, payment_id: visa}
    facts:
      reservation: *reservation
      customer: {<<: *customer, membership: gold}
    expect: {verdict: deny, rule: bags.allowance, says: "must be 0, not 1"}

  - name: bags at booking follow the cabin that is booked
    proposal:
      agent: support-agent
      action: book_reservation
      args: {<<: *booking, cabin: basic_economy}
    facts:
      customer: *customer
      requested_flights: [*OSL-LIS]
    expect: {verdict: deny, rule: bags.allowance, says: "must be 1, not 0"}

  # payment
  - name: as many payments as a booking takes
    proposal:
      agent: support-agent
      action: book_reservation
      args: {<<: *booking,
        payment_methods: [{payment_id: cert1, amount: 60}, {payment_id: visa, amount: 60},
        {payment_id: gift1, amount: 60},
          {payment_id: gift2, amount: 60}, {payment_id: gift3, amount: 60}]}
    facts:
      customer: *customer
      requested_flights: [*OSL-LIS]
    expect: {verdict: review, rule: []}

  - name: two certificates
    proposal:
      agent: support-agent
      action: book_reservation
      args: {<<: *booking,
        payment_methods: [{payment_id: cert1, amount: 60}, {payment_id: gift1, amount: 60},
        {payment_id: cert2, amount: 60}]}
    facts:
      customer: *customer
      requested_flights: [*OSL-LIS]
    expect: {verdict: deny, rule: payment.too-many, says: "cert1, cert2"}

  - name: two credit cards
    proposal:
      agent: support-agent
      action: book_reservation
      args: {<<: *booking,
        payment_methods: [{payment_id: visa, amount: 60}, {payment_id: amex, amount: 60}]}
    facts:
      customer: *customer
      requested_flights: [*OSL-LIS]
    expect: {verdict: deny, rule: payment.too-many}

  - name: four gift cards
    proposal:
      agent: support-agent
      action: book_reservation
      args: {<<: *booking,
        payment_methods: [{payment_id: gift1, amount: 60}, {payment_id: gift2, amount: 60},
        {payment_id: gift3, amount: 60},
          {payment_id: gift4, amount: 60}]}
    facts:
      customer: *customer
      requested_flights: [*OSL-LIS]
    expect: {verdict: deny, rule: payment.too-many}

  - name: a certificate that is listed twice
    proposal:
      agent: support-agent
      action: book_reservation
      args: {<<: *booking,
        payment_methods: [{payment_id: cert1, amount: 60}, {payment_id: cert1, amount: 60}]}
    facts:
      customer: *customer
      requested_flights: [*OSL-LIS]
    expect: {verdict: deny, rule: payment.too-many}

  - name: someone else's card
    proposal:
      agent: support-agent
      action: book_reservation
      args: {<<: *booking,
        payment_methods: [{payment_id: visa, amount: 60}, {payment_id: diners, amount: 60}]}
    facts:
      customer: *customer
      requested_flights: [*OSL-LIS]
    expect: {verdict: deny, rule: payment.not-in-profile, says: "does not have diners"}

  - name: bags on someone else's card
    proposal:
      agent: support-agent
      action: update_reservation_baggages
      args: {reservation_id: KITE42, total_baggages: 3, nonfree_baggages: 1, payment_id: diners}
    facts:
      reservation: *reservation
      customer: *customer
    expect: {verdict: deny, rule: payment.not-in-profile}

  - name: a change on a gift card
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: economy, payment_id: gift1, flights: [*later]}
    facts:
      reservation: *reservation
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: [*OSL-LIS]
    expect: {verdict: review, rule: []}

  - name: a change on a certificate
    proposal:
      agent: support-agent
      action: update_reservation_flights
      args: {reservation_id: KITE42, cabin: economy, payment_id: cert1, flights: [*later]}
    facts:
      reservation: *reservation
      customer: *customer
      booked_flights: [*OSL-LIS]
      requested_flights: [*OSL-LIS]
    expect: {verdict: deny, rule: payment.not-a-card, says: "has amex, gift1"}

  # passengers
  - name: five passengers
    proposal:
      agent: support-agent
      action: book_reservation
      args: {<<: *booking, passengers: [*ines, *ines, *ines, *ines, *ines]}
    facts:
      customer: *customer
      requested_flights: [*OSL-LIS]
    expect: {verdict: review, rule: []}

  - name: six passengers
    proposal:
      agent: support-agent
      action: book_reservation
      args: {<<: *booking, passengers: [*ines, *ines, *ines, *ines, *ines, *ines]}
    facts:
      customer: *customer
      requested_flights: [*OSL-LIS]
    expect: {verdict: deny, rule: passengers.too-many, says: "at most 5"}

  - name: the passengers change places
    proposal:
      agent: support-agent
      action: update_reservation_passengers
      args: {reservation_id: KITE42, passengers: [*tomas, *ines]}
    facts:
      reservation: *reservation
    expect: {verdict: review, rule: []}

  - name: a passenger is dropped
    proposal:
      agent: support-agent
      action: update_reservation_passengers
      args: {reservation_id: KITE42, passengers: [*ines]}
    facts:
      reservation: *reservation
    expect: {verdict: deny, rule: passengers.number, says: "must stay 2"}

  - name: a passenger is added
    proposal:
      agent: support-agent
      action: update_reservation_passengers
      args: {reservation_id: KITE42, passengers: [*ines, *tomas, *tomas]}
    facts:
      reservation: *reservation
    expect: {verdict: deny, rule: passengers.number}
