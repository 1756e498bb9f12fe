# Model-written and model-labelled: short everyday requests, used with `tuning` to choose the router's constants.
near_misses:
  tuning: []
skills:
- name: balance
  description: Check an account balance.
  should: [what's my balance, how much money do i have in checking, tell me what's in my savings account, do i have
      enough in the bank for a new tv, check my account balance please, how much is left in my account, what are
      my total funds, i want to know my savings balance]
  tasks:
    tuning: [how much cash have i got, what is the amount in my chase account, can you look up my checking balance,
      am i broke right now]
- name: transfer
  description: Transfer money between accounts.
  should: [move 100 dollars from savings to checking, send $50 to my mom's account, i need to transfer money, wire
      2000 to my other account, put 20 bucks from checking into savings, make a transfer between my accounts, can
      you send money to john, shift my funds to the joint account]
  tasks:
    tuning: [transfer ten dollars to savings, i'd like to move some money over, take 300 out of one account and
        put it in the other, send sam forty dollars]
- name: lost-card
  description: Report a lost card.
  should: [i lost my credit card, my visa was stolen, report my card missing, i can't find my debit card, someone
      took my wallet with my amex, how do i report a lost card, my card is gone, i left my mastercard somewhere]
  tasks:
    tuning: [i misplaced my bank card, need to tell you my card got stolen, my discover card has disappeared, report
        a stolen card]
- name: book-flight
  description: Book a flight.
  should: [book a flight to boston, i need a plane ticket from la to denver on friday, find me a round trip to paris,
    get me on a flight tomorrow, reserve two seats to miami on delta, i want to fly to chicago next week, look for
      cheap flights to rome, buy airfare for march 3rd]
  tasks:
    tuning: [get me a ticket to fly to seattle, i need to fly from dallas to nyc on the 5th, find a one way flight
        to tokyo, can you book air travel to london]
- name: flight-status
  description: Check a flight's status.
  should: [is my flight on time, when does flight dl123 land, what's the status of my flight, has my plane been
      delayed, when do we start boarding, any update on flight 88, what time will my flight arrive, is the united
      flight cancelled]
  tasks:
    tuning: [will my plane leave on schedule, tell me if aa45 is late, when is my flight boarding, what's going
        on with my flight]
- name: weather
  description: Give the weather.
  should: [what's the weather like, will it rain tomorrow, how hot is it outside, forecast for austin, do i need
      an umbrella, is it going to snow this weekend, what's the temperature in miami, tell me today's weather]
  tasks:
    tuning: [is it sunny out, how cold will it get tonight, what's it like outside in denver, give me the 5 day
        forecast]
- name: alarm
  description: Set an alarm.
  should: [set an alarm for 6 am, wake me up at seven, i need an alarm tomorrow morning, create an alarm for noon,
    'make sure i''m up by 5:30', new alarm please, put an alarm on for 8, can you set two alarms]
  tasks:
    tuning: [alarm at 9 pm, get me up at dawn, schedule a wake up call for 6, i want an alarm for monday]
- name: recipe
  description: Find a recipe.
  should: [how do i make lasagna, find a recipe for pancakes, i want to bake banana bread, give me instructions
      for chili, what's a good way to cook salmon, show me a chicken curry recipe, how is guacamole made, teach
      me to make sushi]
  tasks:
    tuning: [recipe for apple pie please, how can i prepare beef stew, i need directions for making brownies, how
        do you cook risotto]
- name: calories
  description: Tell the calories in food.
  should: [how many calories in an apple, calorie count for a big mac, is pizza high in calories, what's the caloric
      content of rice, tell me the calories in a bagel, how fattening is ice cream, calories in two eggs, how many
      calories would a burrito be]
  tasks:
    tuning: [what's the calorie total of a donut, number of calories in fries, if i eat a steak how many calories
        is that, does soda have many calories]
- name: play-music
  description: Play music.
  should: [play some jazz, put on the beatles, i want to hear my workout playlist, start playing music, play thriller,
    can i listen to taylor swift, turn on some tunes, shuffle my songs]
  tasks:
    tuning: [let's hear some rock, play my favourite album, put on that song by adele, i'd like music now]
- name: oil-change
  description: Say when or how to change the oil.
  should: [when should i change my oil, how do i do an oil change, is my car due for new oil, how often does oil
      need changing, steps to replace engine oil, how many miles between oil changes, what do i need to change the
      oil myself, 'time for an oil change?']
  tasks:
    tuning: [when is my next oil change, walk me through changing my car's oil, how long can i go before replacing
        the oil, instructions for an oil change]
- name: time-off
  description: Request time off.
  should: [i want to request vacation, put in pto for next friday, how do i ask for days off, book leave from june
      1 to 5, i need time off in march, submit a vacation request, can i take monday off, schedule my holiday leave]
  tasks:
    tuning: [request pto for christmas week, i'd like a few days off work, set up vacation time for me in may, how
        can i apply for leave]
- name: translate
  description: Translate a phrase.
  should: [how do you say hello in french, translate thank you to german, what's the spanish word for dog, say good
      night in japanese, i need cat in italian, how would i ask for the bill in chinese, what is water in russian,
    translate this sentence into dutch]
  tasks:
    tuning: [how do they say goodbye in brazil, french for cheese, what's i love you in korean, tell me how to say
        please in greek]
- name: joke
  description: Tell a joke.
  should: [tell me a joke, make me laugh, know any good jokes, say something funny, i want to hear a pun, got a
      joke about cats, cheer me up with a joke, what's the funniest thing you know]
  tasks:
    tuning: [give me a knock knock joke, do you have anything humorous, joke please, can you be funny]
- name: shopping-list
  description: Update the shopping list.
  should: [add milk to my shopping list, put eggs on the grocery list, remove bread from my list, i need apples
      on the shopping list, take soap off the grocery list, 'we''re out of butter, add it', update my shopping list
      with rice, include coffee in my groceries]
  tasks:
    tuning: [stick bananas on the list for the store, delete cheese from the shopping list, add paper towels to
        groceries, 'i need to buy flour, put it on my list']
unrelated:
  tuning: [how much is an overdraft fee, who won the game last night, what's the price of apple stock, how do i
      fix a leaky faucet, when was the eiffel tower built, how many planets are there, find me a dentist, what movies
      are playing, how do i get red wine out of carpet, is my phone waterproof, what size wipers does my car take,
    how do i open a brokerage account, who sings this song, how tall is mount everest, what's the best dog breed
      for kids, tell me the news, how do i lose weight, can i bring a knife on a plane, book a hotel in boston,
    what's my credit score, set a timer for ten minutes, how much does a tesla cost, when do the clocks change,
    why is the sky blue, order me a pizza, how do i learn guitar, what's the traffic like, call my mom, how long
      do eggs last, what's the minimum wage in ohio, rent a car for the weekend, how do airplanes stay up, what's
      a good gift for my dad, turn off the lights, how many languages are spoken in india, is it safe to run every
      day, where is the nearest atm, how do i change a flat tire, what causes hurricanes, read my text messages]
