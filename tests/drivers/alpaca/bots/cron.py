import api

if api.now().minute == 0 and api.now().hour < 12:
    api.buy()
